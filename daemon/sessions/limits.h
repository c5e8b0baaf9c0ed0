#pragma once

#include <chrono>
#include <cstddef>

#include "daemon/host/time.h"

// docs/api.md states these.
namespace rooflined::limits {

// Sessions and loans together. Root has the second limit alone.
inline constexpr std::size_t kGrantsPerUser = 8;
inline constexpr std::size_t kGrants = 1024;
inline constexpr std::size_t kEvents = 64;

inline constexpr Duration kShortestSession = std::chrono::milliseconds(10);
inline constexpr Duration kLongestSession = std::chrono::hours(24);
inline constexpr Duration kShortestLease = std::chrono::seconds(1);
inline constexpr Duration kUsualLease = std::chrono::seconds(60);
inline constexpr Duration kLongestLease = std::chrono::hours(1);

}  // namespace rooflined::limits
