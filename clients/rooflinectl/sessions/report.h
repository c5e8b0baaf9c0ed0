#pragma once

#include <string>

#include "rooflined/v1/reports.pb.h"

// A session's reports as text. `first` is for the one that begins the output.
namespace rooflined::ctl {

std::string FormatSession(const v1::SessionReport& report, bool first);
std::string FormatSessionCsv(const v1::SessionReport& report, bool first);

}  // namespace rooflined::ctl
