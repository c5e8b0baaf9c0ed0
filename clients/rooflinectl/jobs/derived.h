#pragma once

#include <optional>
#include <string>

#include "rooflined/v1/job.pb.h"

// What the reports of jobs derive from a record.
namespace rooflined::ctl {

// Over the counted time.
std::optional<double> RateOf(const v1::Figure& figure);

// Both directions together.
v1::Figure TrafficOf(const v1::JobRecord& job);

// The user's name, or else the uid. Printable.
std::string OwnerOf(const v1::JobRecord& job);

// "running", "suspended" or "finished".
std::string StateOf(const v1::JobRecord& job);

}  // namespace rooflined::ctl
