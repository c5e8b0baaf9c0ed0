#include "daemon/app/systemd.h"

#include <systemd/sd-daemon.h>

#include <cstdint>

namespace rooflined {

void NotifySystemd(const std::string& state) { sd_notify(/*unset_environment=*/0, state.c_str()); }

std::optional<Duration> WatchdogTimeout() {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(/*unset_environment=*/0, &microseconds) <= 0) return std::nullopt;
  return std::chrono::microseconds(microseconds);
}

}  // namespace rooflined
