#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/sampling/usage.h"

namespace rooflined {

class Tracker;

// A run that is going on or has only just ended, as /metrics and sessions need it.
struct ListedRun {
  OwnerTag tag;
  std::string job_id;
  std::uint32_t run = 0;
  std::optional<uid_t> uid;
  std::string user, account, constraints;
  std::uint32_t cores = 0;
  // Empty unless it is running on CPUs that no other job has.
  std::vector<CpuId> own_cpus;
  bool has_whole_node = false;
  // A snapshot's account of it is newer, if it has one.
  std::shared_ptr<const Usage> usage;
  // The part from before this daemon started.
  std::shared_ptr<const Usage> inherited;
};

std::vector<ListedRun> ListRuns(const Tracker& tracker, const Positions& positions, Instant now);
// Whether their owners, constraints and CPUs are the same.
bool GiveSameRights(const std::vector<ListedRun>& a, const std::vector<ListedRun>& b);

}  // namespace rooflined
