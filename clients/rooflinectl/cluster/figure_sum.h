#pragma once

#include <functional>
#include <vector>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// Makes one figure of a job's nodes' own. A node that is missing, or that never saw the job run,
// lowers the coverage as much as a mean node would.
class FigureSum {
 public:
  // What each node's coverage is a share of.
  enum Weighing { kBySeconds, kByCoreSeconds };
  using Pick = std::function<v1::Figure(const v1::JobRecord&)>;

  // `job` has its nodes, their count and its running seconds, and outlives this.
  FigureSum(const v1::JobRecord& job, Weighing weighing);

  v1::Figure Total(const Pick& pick) const;
  // `denominator` gives what a node's ratio was divided by.
  v1::Figure Ratio(const Pick& pick,
                   const std::function<double(const v1::JobRecord&)>& denominator) const;

 private:
  std::string Reason(const Pick& pick) const;

  const v1::JobRecord& job_;
  // They sum to 1 where no node is missing.
  std::vector<double> weights_;
};

}  // namespace rooflined::ctl
