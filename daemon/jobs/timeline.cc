#include "daemon/jobs/timeline.h"

#include <algorithm>

#include "daemon/jobs/figures.h"

namespace rooflined {
namespace {

using Point = v1::TimelinePoint;

struct Column {
  Source source;
  // Unset for the source's counted seconds, which come before its amounts.
  std::optional<Quantity> quantity;
  double (Point::*get)() const;
  void (Point::*set)(double);
};

#define ROOFLINED_FIELD(name) &Point::name, &Point::set_##name

constexpr auto kColumns = std::to_array<Column>({
    {Source::kFlops, {}, ROOFLINED_FIELD(flops_counted_seconds)},
    {Source::kFlops, Quantity::kFlops, ROOFLINED_FIELD(flops)},
    {Source::kMemory, {}, ROOFLINED_FIELD(memory_counted_seconds)},
    {Source::kMemory, Quantity::kReadBytes, ROOFLINED_FIELD(memory_read_bytes)},
    {Source::kMemory, Quantity::kWriteBytes, ROOFLINED_FIELD(memory_write_bytes)},
    {Source::kMemory, Quantity::kCombinedBytes, ROOFLINED_FIELD(memory_combined_bytes)},
    {Source::kCpuActive, {}, ROOFLINED_FIELD(cpu_active_counted_seconds)},
    {Source::kCpuActive, Quantity::kActiveSeconds, ROOFLINED_FIELD(cpu_active_seconds)},
    {Source::kEnergy, {}, ROOFLINED_FIELD(energy_counted_seconds)},
    {Source::kEnergy, Quantity::kPackageJoules, ROOFLINED_FIELD(energy_joules)},
});

bool IsShown(const Column& column, const Usage& usage) {
  return HasValue(usage, column.source) && (column.source != Source::kMemory || !column.quantity ||
                                            usage.HasDirection(*column.quantity));
}

}  // namespace

Timeline::Timeline(const v1::Timeline& stored) {
  Sample sum;
  for (int point = 0; point + 1 < stored.points_size(); ++point) {
    sum.seconds = stored.points(point).end_seconds();
    for (std::size_t i = 0; i < kColumns.size(); ++i) {
      sum.totals[i] += (stored.points(point).*kColumns[i].get)();
    }
    samples_.push_back(sum);
  }
}

Timeline::Sample Timeline::SampleOf(double seconds, const Usage& usage) {
  Sample sample{.seconds = seconds};
  static_assert(sample.totals.size() == kColumns.size());
  for (std::size_t i = 0; i < kColumns.size(); ++i) {
    const auto& [source, quantity, get, set] = kColumns[i];
    sample.totals[i] = quantity ? ShownAmount(*quantity, usage.total(*quantity))
                                : usage.sources[source].counted_seconds;
  }
  return sample;
}

bool Timeline::Add(double seconds, const Usage& usage) {
  const double last = samples_.empty() ? 0 : samples_.back().seconds;
  // Once it has been coarsened, new points are as long as the others. Sweeps come a little
  // unevenly.
  const bool coarse = samples_.size() >= kMaxPoints / 2;
  if (seconds - last < 0.95 * (coarse ? last / static_cast<double>(samples_.size()) : 1))
    return false;

  samples_.push_back(SampleOf(seconds, usage));
  if (samples_.size() == kMaxPoints) {
    for (std::size_t i = 0; i < kMaxPoints / 2; ++i) samples_[i] = samples_[2 * i + 1];
    samples_.resize(kMaxPoints / 2);
  }
  return true;
}

v1::Timeline Timeline::ToProto(double seconds, const Usage& usage) const {
  v1::Timeline timeline;
  if (usage.running_seconds == 0) return timeline;
  Sample before;
  const auto add = [&](const Sample& sample) {
    Point& point = *timeline.add_points();
    point.set_end_seconds(sample.seconds);
    bool counted = false;
    for (std::size_t i = 0; i < kColumns.size(); ++i) {
      const double growth = std::max(0.0, sample.totals[i] - before.totals[i]);
      // Less is what rounding leaves of a stored timeline's sums.
      if (!kColumns[i].quantity) counted = growth > 1e-7;
      if (counted && IsShown(kColumns[i], usage)) (point.*kColumns[i].set)(growth);
    }
    before = sample;
  };
  // A run's end may be dated back.
  for (const Sample& sample : samples_) {
    if (sample.seconds < seconds) add(sample);
  }
  add(SampleOf(seconds, usage));
  return timeline;
}

}  // namespace rooflined
