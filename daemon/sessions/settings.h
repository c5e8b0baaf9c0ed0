#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace rooflined {

struct SessionSettings {
  // Its members may measure and borrow everything.
  std::optional<gid_t> group;
  // So may everyone.
  bool open_to_everyone = false;
  // A job with one of these has a loan for as long as it runs.
  std::vector<std::string> loan_constraints{"hwperf", "no_monitoring"};
};

}  // namespace rooflined
