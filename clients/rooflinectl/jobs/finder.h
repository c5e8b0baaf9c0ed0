#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/options.h"
#include "rooflined/v1/job_service.pb.h"

// Where records come from. Unless the user chose, that is the nodes of the job that we run in, or
// else this node's daemon, or else the archive. Each record comes with its assessment.
namespace rooflined::ctl {

struct SourceOptions {
  std::vector<std::string> nodes;
  std::optional<std::string> archive;
  Duration timeout = std::chrono::seconds(5);
};

// A job id, a SLUID, or an array's task.
absl::StatusOr<std::string> ParseAnyJobId(absl::string_view text);

absl::StatusOr<v1::JobRecord> FindJob(const CommonOptions& common, const SourceOptions& source,
                                      const v1::GetJobRequest& request);

// At most `request.page_size()`. A token says only that there are more.
absl::StatusOr<v1::ListJobsResponse> FindJobs(const CommonOptions& common,
                                              const SourceOptions& source,
                                              const v1::ListJobsRequest& request);

}  // namespace rooflined::ctl
