#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "clients/rooflinectl/jobs/finder.h"

// Each prints its result, and returns the exit code or the error to print.
namespace rooflined::ctl {

struct JobOptions {
  v1::GetJobRequest request;
  SourceOptions source;
  std::optional<std::string> html_file;
};

absl::StatusOr<int> RunJob(const CommonOptions& common, const JobOptions& options);

struct JobsOptions {
  // Only its filters.
  v1::ListJobsRequest request;
  SourceOptions source;
  std::optional<std::uint32_t> limit;
  bool all = false;
  bool csv = false;
};

absl::StatusOr<int> RunJobs(const CommonOptions& common, const JobsOptions& options);

struct CompareOptions {
  // Job ids and files.
  std::vector<std::string> runs;
  SourceOptions source;
  std::optional<std::string> html_file;
};

absl::StatusOr<int> RunCompare(const CommonOptions& common, const CompareOptions& options);

}  // namespace rooflined::ctl
