#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/jobs/listed_run.h"
#include "daemon/machine/machine.h"
#include "daemon/sessions/settings.h"

// Who may measure or borrow what.
namespace rooflined {

struct Caller {
  uid_t uid = 0;
  // May have everything, with or without a job.
  bool trusted = false;
};

// It may wait for a directory server.
Caller Identify(uid_t uid, const SessionSettings& settings);

// At most one is set.
struct Wish {
  std::string cpus;
  std::vector<SocketId> sockets;
  std::string job_id;
};

struct Scope {
  // Sorted, like the sockets.
  std::vector<CpuId> cpus;
  // Empty unless their shared counters are part of it.
  std::vector<SocketId> sockets;
  // Where the CPUs are a job's, the scope lasts only while it has them.
  std::string job_id;

  bool operator==(const Scope&) const = default;
};

// The CPUs that the caller means, if the caller may have them.
absl::StatusOr<Scope> Resolve(const Caller& caller, const Wish& wish, const Machine& machine,
                              const std::vector<ListedRun>& runs);
// With the sockets of its CPUs.
Scope Widen(Scope scope, const Machine& machine);

absl::Status CheckRights(const Caller& caller, const Scope& scope,
                         const std::vector<ListedRun>& runs);

// The first of `wanted` that Slurm's expression names, or "".
std::string FindConstraint(absl::string_view expression, const std::vector<std::string>& wanted);

}  // namespace rooflined
