#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// What one node said of a job.
struct Answer {
  std::string node;
  // The message is the same on all nodes with the same trouble, so that they can share a line.
  absl::StatusOr<v1::JobRecord> record;
};

}  // namespace rooflined::ctl
