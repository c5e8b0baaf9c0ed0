#pragma once

#include <string>

#include "rooflined/v1/job_service.pb.h"

namespace rooflined::ctl {

std::string FormatJobList(const v1::ListJobsResponse& list);

// With a heading, and an empty cell for what was not measured.
std::string FormatJobCsv(const v1::ListJobsResponse& list);

}  // namespace rooflined::ctl
