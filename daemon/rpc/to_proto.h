#pragma once

#include "daemon/sampling/snapshot.h"
#include "rooflined/v1/node.pb.h"

namespace rooflined {

v1::Fault ToProto(const Fault& fault);
v1::Node DescribeNode(const Snapshot& snapshot);

// Leaves out the totals of single CPUs, which are not public.
v1::Snapshot ToProto(const Snapshot& snapshot, Duration age);

}  // namespace rooflined
