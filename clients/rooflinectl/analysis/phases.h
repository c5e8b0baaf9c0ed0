#pragma once

#include <utility>
#include <vector>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// The parts of a run in which it computed and moved data at much the same rates. They need not
// follow each other.
struct Phase {
  double seconds = 0, flops = 0, bytes = 0;
  // From and to, in seconds since the run's start.
  std::vector<std::pair<double, double>> stretches;

  double flops_per_second() const { return flops / seconds; }
  double bytes_per_second() const { return bytes / seconds; }
};

// The six longest that take a twentieth of the run or more, in the order of their first stretch.
std::vector<Phase> PhasesOf(const v1::Timeline& timeline);

}  // namespace rooflined::ctl
