#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/host/log.h"
#include "daemon/sampling/snapshot.h"

namespace rooflined {

struct LogLine {
  LogLevel level;
  std::string text;
};

// Says what is new in each snapshot. A fault that lasts or repeats is told once, and again only
// after it has stayed away for an hour.
class FaultLog {
 public:
  explicit FaultLog(Duration configured_interval) : configured_interval_(configured_interval) {}

  void set_configured_interval(Duration interval) { configured_interval_ = interval; }
  std::vector<LogLine> News(const Snapshot& snapshot);

 private:
  bool IsNews(const std::string& key, Instant now);
  void TellFaults(const Snapshot& snapshot, std::vector<LogLine>& lines);
  void TellDiscards(const Snapshot& snapshot, std::vector<LogLine>& lines);

  Duration configured_interval_;
  std::map<std::string, Instant> last_seen_;
  EnumArray<Source, bool> awaits_recovery_;
  EnumArray<Source, EnumArray<Discard, std::uint64_t>> discarded_;
};

}  // namespace rooflined
