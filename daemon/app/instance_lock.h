#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "daemon/host/file_descriptor.h"

namespace rooflined {

// Locks `directory`, making it if need be, for as long as the descriptor is open. The kernel ends
// the lock with the process, so a crash leaves no stale one. `remedy` is for a directory that
// cannot be written.
absl::StatusOr<FileDescriptor> LockInstance(const std::filesystem::path& directory,
                                            absl::string_view remedy);

}  // namespace rooflined
