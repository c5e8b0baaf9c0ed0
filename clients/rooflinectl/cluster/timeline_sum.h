#pragma once

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// The timelines of the job's nodes, laid over each other by the wall clock. A point's rates are the
// sums of those of the nodes that were counted in it. The job has all its other fields.
v1::Timeline SumOfTimelines(const v1::JobRecord& job);

}  // namespace rooflined::ctl
