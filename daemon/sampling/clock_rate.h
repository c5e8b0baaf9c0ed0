#pragma once

#include <algorithm>
#include <optional>

#include "daemon/counters/bank.h"

namespace rooflined {

// The frequency of a fixed clock, from counts of its cycles. It keeps the highest rate that the
// counts prove, so neither a read that was delayed nor a clock that pauses in power-down moves it.
class ClockRate {
 public:
  // `reading` must follow the one before without a gap, or Interrupt must have been called.
  void Observe(double cycles, const Reading& reading) {
    // A delayed read at the start would spoil all that follows it.
    if (reading.slack_seconds < first_slack_ / 4) Interrupt();
    if (seconds_ == 0) first_slack_ = reading.slack_seconds;
    cycles_ += cycles;
    seconds_ += reading.seconds;
    // Where intervals join, their errors cancel.
    const double slack = first_slack_ + reading.slack_seconds;
    if (slack <= kUsable * seconds_) hertz_ = std::max(hertz_, cycles_ / (seconds_ + slack));
    if (slack <= kPrecise * seconds_) Interrupt();
  }

  void Interrupt() { cycles_ = seconds_ = 0; }

  std::optional<double> hertz() const { return hertz_ > 0 ? std::optional(hertz_) : std::nullopt; }

 private:
  static constexpr double kUsable = 0.005;
  static constexpr double kPrecise = 0.00005;

  double hertz_ = 0;
  double cycles_ = 0, seconds_ = 0, first_slack_ = 0;
};

}  // namespace rooflined
