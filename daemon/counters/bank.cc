#include "daemon/counters/bank.h"

namespace rooflined {

void Reading::ClearInterval() {
  seconds = 0;
  discarded.reset();
}

void Reading::SetInterval(Bracket from, Bracket to) {
  const double longest = ToSeconds(to.after - from.before);
  const double shortest = ToSeconds(to.before - from.after);
  seconds = (longest + shortest) / 2;
  slack_seconds = (longest - shortest) / 2;
}

void Reading::DiscardInterval(Discard reason) {
  seconds = 0;
  discarded = reason;
}

void Reading::SetWrappingCount(std::size_t event, std::uint64_t before, std::uint64_t after,
                               BitField width, double scale) {
  counts[event] = static_cast<double>(width.Get(after - before)) * scale;
  if (set->events[event].limit * seconds > static_cast<double>(width.Max()) * scale) {
    DiscardInterval(Discard::kTooLong);
  }
}

}  // namespace rooflined
