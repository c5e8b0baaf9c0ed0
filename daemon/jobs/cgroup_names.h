#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

// The names that Slurm gives its cgroups and processes.
namespace rooflined {

// Decimal, with no leading zero, so that one job has one spelling.
bool IsJobId(absl::string_view text);
// Such as "s8FXKE7P4YD600".
bool IsSluid(absl::string_view text);

// The error says what a job id is.
absl::Status CheckJobId(absl::string_view text, bool or_sluid);

// "job_<id>" gives the id, and a SLUID itself.
std::optional<std::string> JobOfFolder(absl::string_view name);
// "uid_<uid>"
std::optional<uid_t> UidOfFolder(absl::string_view name);

// "slurm" or "slurm_<node>" on cgroup v1, and "slurmstepd.scope" or "<node>_slurmstepd.scope" on
// v2. An empty `node` stands for any.
bool IsSlurmTreeV1(absl::string_view name, absl::string_view node);
bool IsSlurmTreeV2(absl::string_view name, absl::string_view node);

// From a title such as "slurmstepd: [4711.batch]".
std::optional<std::string> JobOfTitle(absl::string_view title);

}  // namespace rooflined
