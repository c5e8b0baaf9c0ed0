#pragma once

#include <string>

namespace rooflined::v1 {
class StatusReport;
}

namespace rooflined::ctl {

// What one unit of the output is. The defaults for the figures are those of ClusterCockpit's
// specification. Its collector reads nanoseconds, and its store seconds.
struct LineUnits {
  double flops_per_second = 1;
  double bytes_per_second = 1e6;
  bool time_in_seconds = false;
};

// InfluxDB's line protocol, with ClusterCockpit's names and tags.
std::string FormatLineProtocol(const v1::StatusReport& report, const LineUnits& units);

}  // namespace rooflined::ctl
