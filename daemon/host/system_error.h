#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

namespace rooflined {

// "<action>: <strerror>". It keeps the errno, because a status code cannot tell EPERM from EACCES
// and their remedies differ.
absl::Status SystemError(int error, absl::string_view action);

// 0 for a status that SystemError did not make.
int ErrnoOf(const absl::Status& status);

// "<message>; <remedy>".
absl::Status WithRemedy(const absl::Status& status, absl::string_view remedy);

}  // namespace rooflined

#define ROOFLINED_RETURN_IF_ERROR(expression)                   \
  do {                                                          \
    if (absl::Status returned = (expression); !returned.ok()) { \
      return returned;                                          \
    }                                                           \
  } while (false)
