#pragma once

#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "daemon/host/host.h"
#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// Gives the daemon's next snapshot.
using SnapshotSource = std::function<absl::StatusOr<v1::Snapshot>()>;

// Runs known work on `host`'s cores, and holds it against the counts of the daemon that describes
// itself as `node`.
absl::StatusOr<v1::SelftestReport> Selftest(Host& host, const v1::Node& node,
                                            const SnapshotSource& next_snapshot);

std::string FormatSelftest(const v1::SelftestReport& report);

}  // namespace rooflined::ctl
