#pragma once

#include <map>
#include <optional>

#include "daemon/sampling/clock_rate.h"
#include "daemon/sampling/settings.h"
#include "daemon/sampling/snapshot.h"

namespace rooflined {

// What a socket could do, by its measured clocks and the site's settings. A source that is down in
// `snapshot` has no peak.
Peaks FindPeaks(const Processor& processor, const Socket& socket, const ModelSettings& model,
                const SocketSnapshot& snapshot,
                const std::map<ChannelId, ClockRate>& memory_clocks);

}  // namespace rooflined
