#pragma once

#include <array>
#include <optional>

#include "daemon/host/time.h"

namespace rooflined {

// When to sweep. Each sweep interrupts every CPU, so neither callers nor a short interval may make
// the node spend much of its time on them.
class Schedule {
 public:
  explicit Schedule(Duration interval) : configured_(interval) {}

  void set_configured_interval(Duration interval) { configured_ = interval; }
  void Record(Instant began, Duration took);

  // The configured interval, or five times the median of the last five sweeps if that is longer.
  Duration interval() const;

  // Callers together force at most one sweep a second.
  Instant Next(bool caller_waits) const;

 private:
  Duration Floor() const;

  Duration configured_;
  std::array<Duration, 5> durations_{};
  std::optional<Instant> last_;
  std::optional<Instant> last_forced_;
};

}  // namespace rooflined
