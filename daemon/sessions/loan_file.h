#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/sessions/grant.h"

namespace rooflined {

// The loans in force, for the next start of the daemon. docs/architecture.md has the format.
class LoanFile {
 public:
  LoanFile(std::string path, const std::string& boot_id);

  // Of the terms, only the caller's uid, the scope and the start are kept.
  absl::Status Save(const std::vector<Terms>& loans) const;
  // None where there is no file, or one from another boot.
  absl::StatusOr<std::vector<Terms>> Load() const;

 private:
  std::string path_, header_;
};

}  // namespace rooflined
