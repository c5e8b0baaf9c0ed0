#pragma once

#include <memory>

#include "daemon/counters/route.h"
#include "daemon/host/host.h"

namespace rooflined {

// Counts through the kernel's PMUs.
std::unique_ptr<Route> MakePerfRoute(Host& host);

}  // namespace rooflined
