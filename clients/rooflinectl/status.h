#pragma once

#include <string>

#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// The rates between two snapshots of one run of the daemon.
v1::StatusReport MakeStatusReport(const v1::Node& node, const v1::Snapshot& before,
                                  const v1::Snapshot& after);

// Whether a source that works has not renewed its totals between the two.
bool AwaitsRenewal(const v1::Snapshot& before, const v1::Snapshot& after);

std::string FormatStatus(const v1::StatusReport& report);

}  // namespace rooflined::ctl
