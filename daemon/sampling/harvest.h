#pragma once

#include <vector>

#include "daemon/sampling/usage.h"

namespace rooflined {

// The counts of one CPU that were believed, since it was last read.
struct CpuHarvest {
  bool read = false, lent = false;
  Duration span{};
  Amounts amounts;
  // 0 for a source that has no counts.
  EnumArray<Source, double> seconds;
  EnumArray<Source, bool> scaled;
};

// The same for a source that a whole socket counts.
struct SocketHarvest {
  enum class Outcome { kLost, kCounted, kPending };
  Outcome outcome = Outcome::kLost;
  bool scaled = false;
  Amounts amounts;
  // Its counters, or another socket's.
  bool lent = false;
};

// What one reading brought: a sweep, or a reading of a few CPUs between two sweeps.
struct Harvest {
  // When it began.
  Instant time;
  // Energy in finer steps than a second gives away what other users compute.
  bool energy_is_due = false;
  // By the CPU's number.
  std::vector<CpuHarvest> cpus;
  // For each socket. Empty between sweeps.
  EnumArray<Source, std::vector<SocketHarvest>> sockets;
};

}  // namespace rooflined
