#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/session.pb.h"

// Where this program runs: on which CPUs, and in what part of a Slurm job.
namespace rooflined::ctl {

// Under srun, one task on each node speaks for the job.
enum class Task { kNone, kOnly, kFirstOnNode, kOther };
Task TaskOfSrun();

// "" outside a job.
std::string SlurmJobId();

// The CPUs that a command started here will have: the job's under srun, and else our affinity.
v1::Scope ScopeOfCommand();

// %h becomes the host's name, %j the job's id, and %% a percent sign.
absl::StatusOr<std::string> ExpandPath(const std::string& pattern);

}  // namespace rooflined::ctl
