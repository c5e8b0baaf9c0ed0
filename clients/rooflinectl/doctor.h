#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "daemon/host/host.h"
#include "daemon/sampling/settings.h"
#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// From what a running daemon says. `host` gives the kernel's settings.
v1::DoctorReport DiagnoseDaemon(Host& host, const v1::Node& node, const v1::Snapshot& snapshot);

// From a dry run of the daemon's first sweep, which writes nothing.
absl::StatusOr<v1::DoctorReport> DiagnoseWithoutDaemon(Host& host,
                                                       const SamplingSettings& settings);

std::string FormatDoctor(const v1::DoctorReport& report);

}  // namespace rooflined::ctl
