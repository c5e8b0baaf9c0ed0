#include "clients/rooflinectl/analysis/phases.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace rooflined::ctl {
namespace {

constexpr std::size_t kMostPhases = 6;
constexpr double kLeastShareOfTime = 0.05;
constexpr double kAlikeWithin = 1.4;
// Rates below this share of the run's greatest are all alike.
constexpr double kNoise = 0.005;

// One for each point in which FLOPs and bytes were counted for the same time.
std::vector<Phase> PointsOf(const v1::Timeline& timeline) {
  std::vector<Phase> points;
  double end = 0;
  for (const v1::TimelinePoint& point : timeline.points()) {
    const double start = std::exchange(end, point.end_seconds());
    const double flop_time = point.flops_counted_seconds();
    const double byte_time = point.memory_counted_seconds();
    if (!(end > start && flop_time > 0 && std::abs(byte_time / flop_time - 1) < 0.1)) continue;
    const double bytes =
        point.memory_read_bytes() + point.memory_write_bytes() + point.memory_combined_bytes();
    points.push_back({flop_time, point.flops(), bytes * flop_time / byte_time, {{start, end}}});
  }
  return points;
}

bool LiesBetween(const Phase& before, const Phase& point, const Phase& after) {
  return std::ranges::all_of(
      std::array{&Phase::flops_per_second, &Phase::bytes_per_second}, [&](const auto rate) {
        const auto [low, high] = std::minmax({(before.*rate)(), (after.*rate)()});
        return (point.*rate)() >= 0.9 * low && (point.*rate)() <= 1.1 * high;
      });
}

void Extend(Phase& phase, const Phase& point) {
  phase.seconds += point.seconds;
  phase.flops += point.flops;
  phase.bytes += point.bytes;
  const auto [from, to] = point.stretches.front();
  if (phase.stretches.back().second != from) phase.stretches.emplace_back(from, to);
  phase.stretches.back().second = to;
}

}  // namespace

std::vector<Phase> PhasesOf(const v1::Timeline& timeline) {
  const std::vector<Phase> points = PointsOf(timeline);
  double seconds = 0;
  double flop_noise = 0;
  double byte_noise = 0;
  for (const Phase& point : points) {
    seconds += point.seconds;
    flop_noise = std::max(flop_noise, kNoise * point.flops_per_second());
    byte_noise = std::max(byte_noise, kNoise * point.bytes_per_second());
  }
  const auto alike = [](double a, double b, double noise) {
    return std::max(a, b) <= kAlikeWithin * std::max(std::min(a, b), noise);
  };

  const auto same_rates = [&](const Phase& a, const Phase& b) {
    return alike(a.flops_per_second(), b.flops_per_second(), flop_noise) &&
           alike(a.bytes_per_second(), b.bytes_per_second(), byte_noise);
  };

  std::vector<Phase> phases;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Phase& point = points[i];
    // A point in which one phase gave way to the next is a blend, and no phase of its own.
    if (i > 0 && i + 1 < points.size() && LiesBetween(points[i - 1], point, points[i + 1]) &&
        !same_rates(points[i - 1], point) && !same_rates(point, points[i + 1])) {
      continue;
    }
    const auto same =
        std::ranges::find_if(phases, [&](const Phase& phase) { return same_rates(phase, point); });
    if (same == phases.end()) {
      phases.push_back(point);
    } else {
      Extend(*same, point);
    }
  }
  std::erase_if(phases,
                [&](const Phase& each) { return each.seconds < kLeastShareOfTime * seconds; });
  std::ranges::stable_sort(phases, std::greater(), &Phase::seconds);
  phases.resize(std::min(phases.size(), kMostPhases));
  std::ranges::sort(phases, {}, [](const Phase& phase) { return phase.stretches.front(); });
  return phases;
}

}  // namespace rooflined::ctl
