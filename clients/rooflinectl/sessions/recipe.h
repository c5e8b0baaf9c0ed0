#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/sessions/group.h"

namespace rooflined::ctl {

// The metrics that a session is to give, and the events that they need.
struct Recipe {
  std::vector<std::string> groups;
  std::vector<Metric> metrics;
  // For each metric, the places of its events among those below.
  std::vector<std::vector<std::size_t>> inputs;
  std::vector<v1::Event> events;
  // The places of those that are.
  std::set<std::size_t> socket_wide;
  // With no group, the events are counted together or not at all.
  bool may_rotate = false;

  // Returns the event's place.
  std::size_t Need(const v1::Event& event);
};

// Each of the groups and events may be a list. With none it is ROOFLINE, or the part of it that is
// left where socket-wide events are refused.
absl::StatusOr<Recipe> MakeRecipe(const std::vector<std::string>& groups,
                                  const std::vector<std::string>& events,
                                  const v1::ListEventsResponse& known,
                                  const std::string& socket_wide_refusal);

}  // namespace rooflined::ctl
