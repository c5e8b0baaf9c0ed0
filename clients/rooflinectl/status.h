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

// Parts of that: the table, under two lines of headings, and a sentence on one loan.
std::string FormatSockets(const v1::StatusReport& report);
std::string DescribeLoan(const v1::Loan& loan, const v1::StatusReport& report);

}  // namespace rooflined::ctl
