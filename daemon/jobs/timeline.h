#pragma once

#include <array>
#include <vector>

#include "daemon/sampling/usage.h"
#include "rooflined/v1/job.pb.h"

namespace rooflined {

// A run's totals at some of the sweeps. The points are their differences, so they always sum to the
// totals, and to coarsen is just to forget every second sample. Nothing is interpolated.
class Timeline {
 public:
  static constexpr std::size_t kMaxPoints = 512;

  Timeline() = default;
  // Goes on from a stored one, whose last point was still growing.
  explicit Timeline(const v1::Timeline& stored);

  // `seconds` count from the run's start. Returns whether it kept the sample.
  bool Add(double seconds, const Usage& usage);

  // With a last point that reaches to `seconds` and `usage`.
  v1::Timeline ToProto(double seconds, const Usage& usage) const;

 private:
  struct Sample {
    double seconds = 0;
    std::array<double, 10> totals{};
  };

  static Sample SampleOf(double seconds, const Usage& usage);

  std::vector<Sample> samples_;
};

}  // namespace rooflined
