#pragma once

#include <optional>
#include <string>

#include "clients/rooflinectl/options.h"
#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

struct TopologyOptions {
  // From `lstopo FILE.xml`, in place of this node.
  std::optional<std::string> xml_file;
  std::string root = "/";
};

// All that hwloc knows, which is all but the channels.
absl::StatusOr<v1::TopologyReport> SurveyTopology(const TopologyOptions& options);

std::string FormatTopology(const v1::TopologyReport& report);

absl::StatusOr<int> RunTopology(const CommonOptions& common, const TopologyOptions& options);

}  // namespace rooflined::ctl
