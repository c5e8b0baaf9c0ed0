#pragma once

#include <string>
#include <vector>

#include "clients/rooflinectl/pages/html.h"
#include "rooflined/v1/assessment.pb.h"

namespace rooflined::ctl {

struct PlottedRoof {
  const v1::Roof* roof;
  // Empty for the one that is drawn in full, with both precisions.
  std::string css_class;
  // Such as "Run 2: ".
  std::string owner;
};

struct PlottedWork {
  std::string css_class, sign, name;
  // Work that has 0 for either is only named in the legend.
  double flops_per_byte, flops_per_second;
  // Its marks, and why it cannot be drawn.
  std::string remark;
};

// The chart and its legend.
Html Roofline(const std::vector<PlottedRoof>& roofs, const std::vector<PlottedWork>& works);

}  // namespace rooflined::ctl
