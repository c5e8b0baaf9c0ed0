#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// The site's measured ceilings where there are any, and else the peaks. Work at more than the
// double-precision limit is held against the single-precision one.
v1::Roof RoofOf(const v1::Peaks& peaks, std::optional<double> flops_per_second);
v1::Roof RoofOf(const v1::JobRecord& job);

// Only the limits that every part has.
v1::Peaks SumOfPeaks(const std::vector<std::pair<const v1::Peaks*, double>>& weighted);

// That of the roof's precision. Its value is 0 where there is none.
const v1::Ceiling& ComputeCeiling(const v1::Roof& roof);

// Such as "461 GB/s (in theory)" and "3.69 TFLOP/s (double precision, in theory at 2.40 GHz)".
std::string DescribeMemoryRoof(const v1::Roof& roof);
std::string DescribeComputeRoof(const v1::Roof& roof, v1::Precision precision);

}  // namespace rooflined::ctl
