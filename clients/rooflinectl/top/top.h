#pragma once

#include "clients/rooflinectl/options.h"

namespace rooflined::ctl {

// With no terminal, or with --json, it prints one report after the other.
absl::StatusOr<int> RunTop(const CommonOptions& common, Duration period);

}  // namespace rooflined::ctl
