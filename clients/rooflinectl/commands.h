#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "daemon/host/time.h"

// Each prints its result, and returns the exit code or the error to print.
namespace rooflined::ctl {

struct CommonOptions {
  std::string socket = "/run/rooflined/rooflined.sock";
  bool json = false;
};

struct StatusOptions {
  Duration window = std::chrono::seconds(1);
  // Goes on with one report for each window.
  bool repeat = false;
};

absl::StatusOr<int> RunStatus(const CommonOptions& common, const StatusOptions& options);

struct DoctorOptions {
  std::string root = "/";
  // The daemon's, for a probe without it.
  std::optional<std::string> config_file;
};

absl::StatusOr<int> RunDoctor(const CommonOptions& common, const DoctorOptions& options);

absl::StatusOr<int> RunSelftest(const CommonOptions& common);

}  // namespace rooflined::ctl
