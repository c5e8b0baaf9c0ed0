#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "clients/rooflinectl/commands.h"
#include "rooflined/v1/job_service.pb.h"

// Each prints its result, and returns the exit code or the error to print.
namespace rooflined::ctl {

struct JobOptions {
  std::string job_id;
  std::optional<std::uint32_t> run;
};

absl::StatusOr<int> RunJob(const CommonOptions& common, const JobOptions& options);

struct JobsOptions {
  // Only its filters.
  v1::ListJobsRequest request;
  std::optional<std::uint32_t> limit;
  bool all = false;
  bool csv = false;
};

absl::StatusOr<int> RunJobs(const CommonOptions& common, const JobsOptions& options);

}  // namespace rooflined::ctl
