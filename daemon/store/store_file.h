#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "daemon/store/sqlite.h"

namespace rooflined {

// Opens jobs.db, and creates it or brings its schema up to date. A file that is damaged or not ours
// gives kDataLoss, and one from a newer version kUnimplemented. Neither is changed.
absl::StatusOr<sqlite::Connection> OpenStoreFile(const std::string& path);

// Reads all of it.
absl::Status CheckStoreFile(sqlite::Connection& connection);

}  // namespace rooflined
