#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "daemon/host/time.h"

namespace rooflined {

// What the kernel and slurmstepd tell of a job's processes. A user's environment is never read,
// because the user controls it.
struct ProcessFacts {
  // From slurmstepd's title.
  std::optional<std::string> job_id;
  // Of the oldest slurmstepd.
  std::optional<Duration> age;
  // Of a task. A task is still root's for a moment after it joins the cgroup.
  std::optional<uid_t> uid;
};

// `proc` is where procfs is.
ProcessFacts AskProcesses(const std::string& job_folder, const std::string& proc);

}  // namespace rooflined
