#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/job_service.pb.h"

namespace rooflined::ctl {

// Whether it is like "4711_3".
bool IsArrayTask(absl::string_view id);

// Whole jobs as JSON files: <folder>/<uid>/<job id>.<start>[.<array id>_<task>].json. The names
// are the index, and the file system decides who sees what.
class Archive {
 public:
  explicit Archive(std::string folder) : folder_(std::move(folder)) {}

  // Only its owner, and we, may read it. Where no ACL can be set it is kept even so, for us alone.
  absl::Status Put(const v1::JobRecord& job) const;

  // `id` may be an array's task. Runs count from 1, by their start.
  absl::StatusOr<v1::JobRecord> Get(const std::string& id, std::optional<std::uint32_t> run) const;
  // As the daemon's ListJobs, but in one page, and without the nodes' own records.
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request) const;

 private:
  std::string folder_;
};

}  // namespace rooflined::ctl
