#pragma once

#include <string>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// At the end of its script a job is still running, but its reader would not call it that.
std::string FormatJob(const v1::JobRecord& job, bool at_end_of_script = false);

}  // namespace rooflined::ctl
