#pragma once

#include <map>
#include <string>

#include "clients/rooflinectl/selftest/workload.h"
#include "rooflined/v1/reports.pb.h"

// Holds known work against what was counted. No I/O.
namespace rooflined::ctl {

// One run of a kernel, between two snapshots.
struct Trial {
  const Kernel& kernel;
  std::map<SocketId, Done> done;
  v1::Snapshot before, after;
  bool memory_is_local = true;
};

// Whether the totals that the kernel moves have been renewed from `during` to `later`.
bool HasCaughtUp(const Kernel& kernel, const v1::Snapshot& during, const v1::Snapshot& later);

// Adds a check for each socket and quantity. `report.busy` must be settled.
void AddChecks(const Trial& trial, v1::SelftestReport& report);

// Sets the verdict, and the ceilings if the run could reach them.
void Conclude(bool ran_at_full_speed, v1::SelftestReport& report);

}  // namespace rooflined::ctl
