#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

struct FrameLine {
  enum Style { kPlain, kHeading, kWarning };
  // ASCII, and no wider than the screen.
  std::string text;
  Style style = kPlain;
};

// One screen of `top`. After a failure it has only the message, since old figures would pass for
// new ones.
std::vector<FrameLine> LayOut(const absl::StatusOr<v1::TopReport>& report, std::size_t columns,
                              std::size_t rows);

}  // namespace rooflined::ctl
