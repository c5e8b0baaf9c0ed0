#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/rooflinectl/options.h"
#include "rooflined/v1/session.pb.h"

namespace rooflined::ctl {

struct EventsOptions {
  // Each must be in an entry's name or description.
  std::vector<std::string> words;
  bool all = false;
};

absl::StatusOr<int> RunEvents(const CommonOptions& common, const EventsOptions& options);

struct MeasureOptions {
  std::vector<std::string> groups, events;
  // Unset where the user chose none.
  std::optional<v1::Scope> scope;
  std::optional<Duration> duration, period;
  bool per_cpu = false, csv = false, until_input = false;
  std::optional<std::string> output;
};

absl::StatusOr<int> RunSession(const CommonOptions& common, const MeasureOptions& options);
absl::StatusOr<int> RunCommand(const CommonOptions& common, const MeasureOptions& options,
                               const std::vector<std::string>& command);

struct LendOptions {
  std::optional<v1::Scope> scope;
  bool cores_only = false;
  Duration lease = std::chrono::seconds(60);
};

absl::StatusOr<int> RunLend(const CommonOptions& common, const LendOptions& options,
                            const std::vector<std::string>& command);

}  // namespace rooflined::ctl
