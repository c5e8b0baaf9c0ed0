#pragma once

#include "daemon/jobs/cgroup_watcher.h"
#include "daemon/store/store_health.h"
#include "rooflined/v1/job.pb.h"

namespace rooflined {

// With a cause and a remedy for each thing that is wrong.
v1::JobAccounting Diagnose(const StoreHealth& store, const CgroupHealth& cgroups);

}  // namespace rooflined
