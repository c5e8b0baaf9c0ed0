#pragma once

#include <string>
#include <vector>

#include "daemon/jobs/listed_run.h"
#include "daemon/sampling/snapshot.h"
#include "daemon/store/store_health.h"

namespace rooflined {

// Both are in Prometheus's text format, and share no metric with RenderMetrics.
std::string RenderStoreSeries(const StoreHealth& store);
// `owners` adds each job's user and account.
std::string RenderJobSeries(const Snapshot& snapshot, const std::vector<ListedRun>& runs,
                            bool owners);

}  // namespace rooflined
