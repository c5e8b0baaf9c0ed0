#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/ids.h"
#include "daemon/host/time.h"
#include "rooflined/store/v1/checkpoint.pb.h"

namespace rooflined {

// A job that has processes on this node, as its folders in all hierarchies show it.
struct JobCgroup {
  enum class State {
    // Slurm is setting it up or taking it down.
    kPassing,
    kRunning,
    kSuspended,
  };

  // The SLUID for as long as the id is not known.
  std::string job_id;
  std::string sluid;
  std::optional<uid_t> uid;
  // It is part of the path, and not just some process's.
  bool uid_is_certain = false;
  std::vector<std::uint64_t> folder_ids;
  // As far as can be told afterwards.
  Instant created;

  State state = State::kRunning;
  store::v1::Steps steps = store::v1::STEPS_UNSPECIFIED;
  // Empty if it may run anywhere.
  std::vector<CpuId> cpus;

  bool operator==(const JobCgroup&) const = default;
};

}  // namespace rooflined
