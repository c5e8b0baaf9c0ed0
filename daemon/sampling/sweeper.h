#pragma once

#include <map>
#include <memory>
#include <optional>

#include "daemon/host/host.h"
#include "daemon/sampling/banks.h"
#include "daemon/sampling/settings.h"
#include "daemon/sampling/snapshot.h"
#include "daemon/sampling/socket_tally.h"

namespace rooflined {

// Owns the node's counters: the first sweep claims them, and the destructor releases them. It has
// no thread and never sleeps, so it runs on a virtual clock too.
class Sweeper {
 public:
  Sweeper(Host& host, Machine machine, const SamplingSettings& settings);

  // Reads every counter once.
  Snapshot Sweep();

  // Whether someone is waiting for the counters, or has given them back. Cheap.
  bool WantsSweep() { return banks_.LockChanged(); }

 private:
  void FollowHotplug();

  Host& host_;
  std::shared_ptr<const Machine> machine_;
  ModelSettings model_;
  bool per_cpu_totals_;
  Banks banks_;
  std::map<SocketId, SocketTally> tallies_;
  std::uint64_t sequence_ = 0;
  Instant start_time_;
  absl::Time start_wall_time_;
};

}  // namespace rooflined
