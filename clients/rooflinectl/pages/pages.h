#pragma once

#include <string>

#include "rooflined/v1/reports.pb.h"

// Each is one file that needs no other, no network and no script.
namespace rooflined::ctl {

// The record has its assessment.
std::string JobPage(const v1::JobRecord& job);

std::string ComparisonPage(const v1::CompareReport& report);

}  // namespace rooflined::ctl
