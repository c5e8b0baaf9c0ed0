#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/sessions/formula.h"
#include "rooflined/v1/session_service.pb.h"

namespace rooflined::ctl {

struct Metric {
  std::string name, label, unit;
  bool per_channel = false;
  // Unset for the count of a single event.
  std::optional<Formula> formula;
  // In the order of the formula's.
  std::vector<v1::Event> events;
  // Why it cannot be had. It then has no events.
  std::string refusal;
};

// A group as it applies to one CPU.
struct Group {
  std::string name, description;
  std::vector<Metric> metrics;
  // Why none of its metrics can be had, if so.
  std::string refusal;
};

std::vector<absl::string_view> ShippedGroups();

// By a shipped group's name in any letter case, or from a file. docs/groups.md has the format.
absl::StatusOr<Group> LoadGroup(const std::string& name_or_path,
                                const v1::ListEventsResponse& known);

}  // namespace rooflined::ctl
