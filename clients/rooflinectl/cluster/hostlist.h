#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace rooflined::ctl {

inline constexpr std::size_t kMostHosts = 65536;

// Slurm's notation, such as "n[01-16,20],rack[0-1]_gpu[1-4]". Repeats are kept, as by Slurm.
absl::StatusOr<std::vector<std::string>> ExpandHostlist(absl::string_view text);

// The same notation, in the same order.
std::string FormatHostlist(const std::vector<std::string>& names);

}  // namespace rooflined::ctl
