#pragma once

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>
#include <absl/types/span.h>

#include "daemon/host/ids.h"

struct perf_event_attr;

namespace rooflined {

// An open perf event. Destroying it closes it.
class PerfEvent {
 public:
  virtual ~PerfEvent() = default;
  virtual absl::Status Enable() = 0;
  // Returns how many words the kernel gave.
  virtual absl::StatusOr<std::size_t> Read(absl::Span<std::uint64_t> words) = 0;
};

class PerfEvents {
 public:
  virtual ~PerfEvents() = default;
  // Counts everything on `cpu`. `leader` is null, or an event that this object opened.
  virtual absl::StatusOr<std::unique_ptr<PerfEvent>> OpenPerfEvent(
      const perf_event_attr& attributes, CpuId cpu, PerfEvent* leader) = 0;
};

}  // namespace rooflined
