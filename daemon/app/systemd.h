#pragma once

#include <optional>
#include <string>

#include "daemon/host/time.h"

// Both do nothing unless systemd started us and asked for it.
namespace rooflined {

// Lines such as "READY=1".
void NotifySystemd(const std::string& state);

// The time after which it kills a service that has not said "WATCHDOG=1".
std::optional<Duration> WatchdogTimeout();

}  // namespace rooflined
