#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "daemon/host/time.h"
#include "daemon/rpc/default_socket.h"

namespace rooflined {
struct Config;
}

namespace rooflined::ctl {

// Each command gets these, prints its result, and returns the exit code or the error to print.
struct CommonOptions {
  std::string socket = kDefaultSocket;
  std::optional<std::string> config_file;
  bool json = false;
};

// The daemon's file, which also says how to reach the other nodes and the archive.
absl::StatusOr<Config> ReadConfig(const CommonOptions& common);

}  // namespace rooflined::ctl
