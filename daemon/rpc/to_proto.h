#pragma once

#include "daemon/machine/machine.h"
#include "daemon/sampling/snapshot.h"
#include "rooflined/v1/node.pb.h"

namespace rooflined {

v1::Node ToProto(const Machine& machine);

// Leaves out the totals of single CPUs, which are not public.
v1::Snapshot ToProto(const Snapshot& snapshot, Duration age);

}  // namespace rooflined
