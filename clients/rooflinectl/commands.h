#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/line_protocol.h"
#include "daemon/host/time.h"

namespace rooflined {
struct Config;
}

// Each prints its result, and returns the exit code or the error to print.
namespace rooflined::ctl {

struct CommonOptions {
  std::string socket = "/run/rooflined/rooflined.sock";
  std::optional<std::string> config_file;
  bool json = false;
};

// The daemon's file, which also says how to reach the other nodes and the archive.
absl::StatusOr<Config> ReadConfig(const CommonOptions& common);

struct StatusOptions {
  Duration window = std::chrono::seconds(1);
  // Goes on with one report for each window.
  bool repeat = false;
  bool line_protocol = false;
  LineUnits units;
};

absl::StatusOr<int> RunStatus(const CommonOptions& common, const StatusOptions& options);

struct DoctorOptions {
  std::string root = "/";
};

absl::StatusOr<int> RunDoctor(const CommonOptions& common, const DoctorOptions& options);

absl::StatusOr<int> RunSelftest(const CommonOptions& common);

}  // namespace rooflined::ctl
