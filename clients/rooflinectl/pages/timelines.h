#pragma once

#include <string>
#include <vector>

#include "clients/rooflinectl/analysis/phases.h"
#include "clients/rooflinectl/pages/html.h"

namespace rooflined::ctl {

// Colours 1 to 6, and round again.
inline std::string ColourClass(std::size_t index) { return "c" + std::to_string(index % 6 + 1); }

// The charts of FLOPs and of traffic over time, with the phases along their tops.
Html Timelines(const v1::JobRecord& job, const std::vector<Phase>& phases);

}  // namespace rooflined::ctl
