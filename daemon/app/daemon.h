#pragma once

#include <filesystem>

#include <absl/status/status.h>

#include "daemon/app/command_line.h"
#include "daemon/host/host.h"

namespace rooflined {

// Where only one instance may run and its loans are kept, and what to do if that place cannot be
// written.
struct LockPlace {
  std::filesystem::path directory;
  absl::string_view remedy;
};

// Does what the command line asked. To run is to count and serve until SIGTERM or SIGINT.
absl::Status RunDaemon(Host& host, const Invocation& invocation, const LockPlace& lock_place);

}  // namespace rooflined
