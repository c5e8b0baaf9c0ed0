#include "clients/rooflinectl/analysis/roof.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/text.h"

namespace rooflined::ctl {
namespace {

using Peaks = v1::Peaks;

#define ROOFLINED_FIELD(name) {&Peaks::name, &Peaks::set_##name}

constexpr auto kLimits =
    std::to_array<std::pair<double (Peaks::*)() const, void (Peaks::*)(double)>>({
        ROOFLINED_FIELD(memory_bytes_per_second),
        ROOFLINED_FIELD(double_flops_per_second),
        ROOFLINED_FIELD(single_flops_per_second),
        ROOFLINED_FIELD(measured_memory_bytes_per_second),
        ROOFLINED_FIELD(measured_double_flops_per_second),
        ROOFLINED_FIELD(measured_single_flops_per_second),
    });

void SetCeiling(v1::Roof& roof, v1::Ceiling* (v1::Roof::*field)(), double measured, double peak) {
  if (!(measured > 0 || peak > 0)) return;
  (roof.*field)()->set_value(measured > 0 ? measured : peak);
  (roof.*field)()->set_measured(measured > 0);
}

}  // namespace

v1::Roof RoofOf(const Peaks& peaks, std::optional<double> flops_per_second) {
  v1::Roof roof;
  SetCeiling(roof, &v1::Roof::mutable_memory_bytes_per_second,
             peaks.measured_memory_bytes_per_second(), peaks.memory_bytes_per_second());
  SetCeiling(roof, &v1::Roof::mutable_double_flops_per_second,
             peaks.measured_double_flops_per_second(), peaks.double_flops_per_second());
  SetCeiling(roof, &v1::Roof::mutable_single_flops_per_second,
             peaks.measured_single_flops_per_second(), peaks.single_flops_per_second());
  if (roof.has_double_flops_per_second()) {
    const bool above = flops_per_second > roof.double_flops_per_second().value();
    roof.set_precision(above && roof.has_single_flops_per_second() ? v1::PRECISION_SINGLE
                                                                   : v1::PRECISION_DOUBLE);
  }
  if (peaks.has_clock_hertz()) {
    roof.set_clock_hertz(peaks.clock_hertz());
    roof.set_highest_clock_hertz(peaks.clock_hertz());
  }
  return roof;
}

v1::Roof RoofOf(const v1::JobRecord& job) {
  v1::Roof roof = RoofOf(job.peaks(), RateOf(job.flops()));
  SetCeiling(roof, &v1::Roof::mutable_socket_memory_bytes_per_second,
             job.socket_measured_memory_bytes_per_second(),
             job.socket_memory_peak_bytes_per_second());
  for (const v1::JobRecord& node : job.nodes()) {
    if (!node.peaks().has_clock_hertz()) continue;
    const double clock = node.peaks().clock_hertz();
    roof.set_clock_hertz(roof.has_clock_hertz() ? std::min(roof.clock_hertz(), clock) : clock);
    roof.set_highest_clock_hertz(std::max(roof.highest_clock_hertz(), clock));
  }
  return roof;
}

Peaks SumOfPeaks(const std::vector<std::pair<const Peaks*, double>>& weighted) {
  Peaks sum;
  for (const auto& [get, set] : kLimits) {
    bool known = !weighted.empty();
    double total = 0;
    for (const auto& [peaks, weight] : weighted) {
      known = known && (peaks->*get)() > 0;
      total += (peaks->*get)() * weight;
    }
    if (known) (sum.*set)(total);
  }
  return sum;
}

const v1::Ceiling& ComputeCeiling(const v1::Roof& roof) {
  return roof.precision() == v1::PRECISION_SINGLE ? roof.single_flops_per_second()
                                                  : roof.double_flops_per_second();
}

std::string DescribeMemoryRoof(const v1::Roof& roof) {
  const v1::Ceiling& own = roof.memory_bytes_per_second();
  const bool part = roof.socket_memory_bytes_per_second().value() > 1.01 * own.value();
  return absl::StrCat(WithPrefix(own.value(), "B/s"), " (", part ? "its cores' share, " : "",
                      own.measured() ? "as measured at this site)" : "in theory)");
}

std::string DescribeComputeRoof(const v1::Roof& roof, v1::Precision precision) {
  const bool single = precision == v1::PRECISION_SINGLE;
  const v1::Ceiling& limit =
      single ? roof.single_flops_per_second() : roof.double_flops_per_second();
  std::string clock = absl::StrFormat("%.2f", roof.clock_hertz() / 1e9);
  const std::string highest = absl::StrFormat("%.2f", roof.highest_clock_hertz() / 1e9);
  if (highest != clock) clock += " to " + highest;
  return absl::StrCat(WithPrefix(limit.value(), "FLOP/s"), " (", single ? "single" : "double",
                      " precision, ",
                      limit.measured() ? "as measured at this site, at the clock that it reached"
                                       : "in theory at " + clock + " GHz",
                      ")");
}

}  // namespace rooflined::ctl
