#pragma once

#include <string>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// The record has its assessment.
std::string FormatJob(const v1::JobRecord& job, bool at_end_of_script = false);

}  // namespace rooflined::ctl
