#pragma once

#include <string>

#include "rooflined/v1/job.pb.h"

namespace rooflined::ctl {

// Sets the record's assessment from its figures.
void Assess(v1::JobRecord& job);

// Such as "memory-bound". Empty where there is none.
std::string VerdictWord(v1::Verdict verdict);

}  // namespace rooflined::ctl
