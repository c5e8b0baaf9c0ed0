#pragma once

#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/job_service.pb.h"

// What Slurm tells its hooks. Only the job id is required: versions and launch paths differ in the
// rest.
namespace rooflined::ctl {

// Like getenv.
using Environment = std::function<const char*(const char*)>;

// The whole hostlist, which a request may have cut short.
std::string ReadNodeList(const Environment& environment);

absl::StatusOr<v1::BeginJobRequest> ReadPrologEnvironment(const Environment& environment);
absl::StatusOr<v1::EndJobRequest> ReadEpilogEnvironment(const Environment& environment);

// With no Prolog, a record does not know that it is only a part. Inside the job, we do.
void AddSizeOfOwnJob(const Environment& environment, v1::JobRecord& job);

}  // namespace rooflined::ctl
