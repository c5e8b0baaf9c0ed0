#pragma once

#include <string>
#include <vector>

#include "daemon/events/countable.h"

namespace rooflined {

struct NamedEvent {
  Countable countable;
  std::string description;
};

// What sessions can ask for by name on one generation. The names are part of the API.
std::vector<NamedEvent> NamedEventsOf(Microarchitecture microarchitecture);

// Whether any generation has an event of this name.
bool IsEventName(absl::string_view name);

}  // namespace rooflined
