#pragma once

#include <algorithm>
#include <chrono>

#include "daemon/counters/msr/claims.h"
#include "daemon/host/host.h"

namespace rooflined::msr {

// The way to one site's registers.
struct Port {
  Host& host;
  CpuId cpu;
  MsrDevice& device;
  Claims& claims;
};

// Spaces out attempts to write, since the kernel logs each one that it refuses.
class Backoff {
 public:
  bool Due(Instant now) const { return now >= next_; }

  void Record(bool failed, Instant now) {
    using std::chrono::seconds;
    next_ = failed ? now + delay_ : now;
    delay_ = failed ? std::clamp<Duration>(2 * delay_, seconds(1), seconds(30)) : Duration{};
  }

 private:
  Instant next_;
  Duration delay_{};
};

}  // namespace rooflined::msr
