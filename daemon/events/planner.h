#pragma once

#include <cstdint>
#include <vector>

#include <absl/types/span.h>

#include "daemon/events/event.h"

namespace rooflined {

// Bit n stands for counter n of one CPU or one UMC.
using CounterMask = std::uint64_t;

constexpr CounterMask FirstCounters(unsigned count) {
  return count < 64 ? (CounterMask{1} << count) - 1 : ~CounterMask{0};
}

// The counter of each event of a set, in the set's order. Empty for a set that has no place.
using Placement = std::vector<unsigned>;

struct Demand {
  const EventSet* set;
  // Where the set is counting now.
  Placement current;
};

// How many of the general counters they fill.
unsigned CountersFor(absl::Span<const Event> events);

// The counters that a placement fills, Merge partners included.
CounterMask CountersOf(const EventSet& set, const Placement& placement);

// Removes from `free` the counters that the set would fill, or returns false if it does not fit.
bool TakeCounters(const EventSet& set, CounterMask& free);

// Places each set whole or not at all, in order of priority, on the `free` counters and those that
// the sets hold already. A set stays where it is unless one before it needs its counters. Counters
// are taken from the top, since the kernel and other tools take theirs from the bottom.
std::vector<Placement> Plan(absl::Span<const Demand> demands, CounterMask free);

}  // namespace rooflined
