#pragma once

#include <chrono>
#include <string>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/line_protocol.h"
#include "clients/rooflinectl/options.h"

// The commands that look at the node as it is now.
namespace rooflined::ctl {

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
