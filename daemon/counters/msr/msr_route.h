#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "daemon/counters/route.h"
#include "daemon/host/host.h"

namespace rooflined {

// Programs AMD's counters directly, through /dev/cpu/N/msr.
std::unique_ptr<Route> MakeMsrRoute(Host& host);

// Puts back what a process that crashed left programmed, and returns at how many sites it had left
// something. The caller must hold the instance lock, and name the sites that its own banks have.
absl::StatusOr<int> RestoreLeftoverRegisters(Host& host, const Machine& machine,
                                             const std::set<std::string>& in_use = {});

// The sites at which registers are recorded as claimed.
std::vector<std::string> SitesWithClaims(Host& host);

}  // namespace rooflined
