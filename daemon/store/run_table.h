#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include "daemon/store/sqlite.h"
#include "daemon/store/stored_run.h"

// The SQL of the store.
namespace rooflined {

struct Retention {
  absl::Duration age;
  std::int64_t bytes;
};

// Inside a transaction. A run that was numbered while the store could not be asked gets the next
// free number if its own is taken.
absl::Status WriteRun(sqlite::Connection& connection, const StoredRun& run);

// Deletes some of the finished runs that are too old or too many. Returns whether more are left.
absl::StatusOr<bool> Prune(sqlite::Connection& connection, const Retention& retention,
                           absl::Time now);
absl::StatusOr<std::int64_t> UsedBytes(sqlite::Connection& connection);

// The one with the highest number. `filter` must name a job id.
absl::StatusOr<std::optional<StoredRun>> ReadLatestRun(sqlite::Connection& connection,
                                                       const RunFilter& filter);
absl::StatusOr<std::vector<StoredRun>> ReadOpenRuns(sqlite::Connection& connection);
// The `limit` that started last.
absl::StatusOr<std::map<RunKey, v1::JobRecord>> ReadRecords(sqlite::Connection& connection,
                                                            const RunFilter& filter,
                                                            std::size_t limit);

}  // namespace rooflined
