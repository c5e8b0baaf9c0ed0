#pragma once

#include <algorithm>
#include <optional>

#include "daemon/counters/bank.h"

namespace rooflined {

// The frequency of a fixed clock, from counts of its cycles. It keeps the highest rate that two
// spans running have proved. So a delayed read, a jump of the counter, and a clock that pauses in
// power-down all leave it alone.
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
    const double at_least = cycles_ / (seconds_ + slack);
    if (slack <= kUsable * seconds_) provisional_ = at_least;
    if (slack > kPrecise * seconds_) return;
    confirmed_ = std::max(confirmed_, std::min(at_least, last_span_));
    last_span_ = at_least;
    Interrupt();
  }

  void Interrupt() { cycles_ = seconds_ = 0; }

  std::optional<double> hertz() const {
    const double best = confirmed_ > 0 ? confirmed_ : provisional_;
    return best > 0 ? std::optional(best) : std::nullopt;
  }

 private:
  static constexpr double kUsable = 0.005;
  static constexpr double kPrecise = 0.00005;

  double provisional_ = 0, last_span_ = 0, confirmed_ = 0;
  double cycles_ = 0, seconds_ = 0, first_slack_ = 0;
};

}  // namespace rooflined
