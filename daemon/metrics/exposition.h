#pragma once

#include <string>

#include "daemon/sampling/snapshot.h"

namespace rooflined {

// The snapshot in Prometheus's text format.
std::string RenderMetrics(const Snapshot& snapshot, Duration age);

}  // namespace rooflined
