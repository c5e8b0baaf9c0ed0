#pragma once

#include <absl/status/statusor.h>

#include "clients/rooflinectl/daemon_client.h"
#include "daemon/host/time.h"

// Getting two snapshots that rates can be taken between.
namespace rooflined::ctl {

// Fails with kAborted where the daemon has restarted between them.
absl::Status CheckSameRun(const v1::Snapshot& a, const v1::Snapshot& b);

// Waits out the window, and longer where the totals have not moved yet.
absl::StatusOr<v1::Snapshot> AwaitWindow(const DaemonClient& daemon, const v1::Snapshot& before,
                                         Duration window);

}  // namespace rooflined::ctl
