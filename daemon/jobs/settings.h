#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include <absl/time/time.h>

namespace rooflined {

struct JobSettings {
  // Where several slurmd share the kernel, ours. Empty takes every node's cgroups.
  std::string node_name;
  // May begin and end jobs, and see everyone's.
  std::optional<uid_t> slurm_user;
  absl::Duration retention_age = absl::Hours(90 * 24);
  std::int64_t retention_bytes = 256'000'000;

  bool IsPrivileged(uid_t uid) const { return uid == 0 || uid == slurm_user; }
  bool operator==(const JobSettings&) const = default;
};

}  // namespace rooflined
