#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rooflined/v1/session_service.pb.h"

// Events as people type them: by our names, raw as in perf, or by libpfm4's names.
namespace rooflined::ctl {

// `known` is what the daemon has.
absl::StatusOr<v1::Event> ParseEvent(absl::string_view text, const v1::ListEventsResponse& known);

// Splits at the commas that are not between slashes.
std::vector<std::string> SplitEvents(absl::string_view list);

// Null where there is none. `name` is in lower case.
const v1::NamedEvent* FindEvent(absl::string_view name, const v1::ListEventsResponse& known);

bool IsSocketWide(const v1::Event& event, const v1::ListEventsResponse& known);

// As ParseEvent reads it, such as "cpu/event=0x3,umask=0x1f/".
std::string FormatFields(const v1::EventFields& fields);

}  // namespace rooflined::ctl
