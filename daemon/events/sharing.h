#pragma once

#include <vector>

#include <absl/types/span.h>

#include "daemon/events/event.h"

namespace rooflined {

// How the counters of one place are shared between the always-on plan and sessions.
struct Sharing {
  // The always-on sets that stay, in their order.
  std::vector<const EventSet*> kept;
  // The sessions' events that none of those counts. Pairs come first, as the harder to place.
  std::vector<Event> extra;
  // The counters that the sessions need with everything displaced that may be, and those that
  // there are for them.
  unsigned needed = 0, available = 0;

  bool fits() const { return needed <= available; }
};

// Reuses what is counted, then takes free counters, and then displaces `always_on` from its end.
// `demands` may have repeats.
Sharing Share(absl::Span<const EventSet* const> always_on, absl::Span<const Event> demands,
              unsigned counters);

}  // namespace rooflined
