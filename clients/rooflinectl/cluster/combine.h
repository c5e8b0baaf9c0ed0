#pragma once

#include <string>
#include <vector>

#include "clients/rooflinectl/cluster/answer.h"

namespace rooflined::ctl {

// One record for a whole job. It has no figures where no node gave any.
v1::JobRecord Combine(const std::string& job_id, std::vector<Answer> answers);

}  // namespace rooflined::ctl
