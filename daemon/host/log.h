#pragma once

#include <absl/strings/string_view.h>

namespace rooflined {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// While one exists, a thread of its own writes the log to stderr, so that a blocked pipe cannot
// hold up a sweep. Lines are dropped, oldest first, if a thousand are waiting.
class LogWriter {
 public:
  explicit LogWriter(LogLevel least);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();
};

// These do nothing without a LogWriter.
void SetLogLevel(LogLevel least);
void Log(LogLevel level, absl::string_view message);

}  // namespace rooflined
