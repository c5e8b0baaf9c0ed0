#pragma once

#include <optional>
#include <string>

#include "rooflined/v1/job.pb.h"

// What the reports of jobs derive from a record.
namespace rooflined::ctl {

// Over the counted time.
std::optional<double> RateOf(const v1::Figure& figure);

// The same with its marks, or else with the reason.
v1::Figure RateFigure(const v1::Figure& total);

// Both directions together.
v1::Figure TrafficOf(const v1::JobRecord& job);

// Whether it stands for all of the job's nodes.
inline bool IsCombined(const v1::JobRecord& job) { return job.has_partial(); }
// All that the job had. 1 where no hook has told.
std::uint32_t NodeCountOf(const v1::JobRecord& job);
// Slurm's name for the record's node, or else the kernel's.
const std::string& NodeNameOf(const v1::JobRecord& job);
// Such as "4711_3". Empty for a job that is not known to be an array's.
std::string ArrayTaskOf(const v1::JobRecord& job);

// The user's name, or else the uid. Printable.
std::string OwnerOf(const v1::JobRecord& job);

// "running", "suspended" or "finished".
std::string StateOf(const v1::JobRecord& job);

}  // namespace rooflined::ctl
