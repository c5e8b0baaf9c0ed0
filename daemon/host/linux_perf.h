#pragma once

#include <sys/types.h>

#include "daemon/host/perf_events.h"

namespace rooflined {

// perf_event_open. A `task` of -1 is every task.
absl::StatusOr<std::unique_ptr<PerfEvent>> OpenLinuxPerfEvent(const perf_event_attr& attributes,
                                                              pid_t task, CpuId cpu,
                                                              PerfEvent* leader);

}  // namespace rooflined
