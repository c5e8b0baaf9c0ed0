#pragma once

#include <chrono>

namespace rooflined {

using Duration = std::chrono::nanoseconds;

// Only a Host tells this time, so it cannot be mixed up with a std::chrono clock's.
struct HostClock;
using Instant = std::chrono::time_point<HostClock, Duration>;

constexpr double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

constexpr Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace rooflined
