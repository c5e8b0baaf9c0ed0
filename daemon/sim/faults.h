#pragma once

#include <vector>

#include <absl/strings/string_view.h>
#include <absl/types/span.h>

#include "daemon/sim/sim_host.h"

namespace rooflined::sim {

// Something that a scenario can make go wrong. docs/simulator.md describes each.
struct FaultKind {
  absl::string_view name;
  // Begins or ends it. Some kinds concern the whole node and ignore the CPU.
  void (*set)(SimHost& host, CpuId cpu, bool on);
};

absl::Span<const FaultKind> FaultKinds();

}  // namespace rooflined::sim
