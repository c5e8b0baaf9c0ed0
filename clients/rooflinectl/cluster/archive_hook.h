#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>

#include "clients/rooflinectl/options.h"

namespace rooflined::ctl {

// For EpilogSlurmctld: waits up to 10 s for the nodes' records to close, and puts the whole job in
// the archive. `folder` overrides the configured one.
absl::Status ArchiveJob(const CommonOptions& common, const std::optional<std::string>& folder);

}  // namespace rooflined::ctl
