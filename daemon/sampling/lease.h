#pragma once

#include <mutex>
#include <utility>

#include "daemon/host/time.h"

namespace rooflined {

// How long the holdings are known to hold. Time in which it ran out is booked to no owner. One
// thread renews it while another sweeps.
class Lease {
 public:
  void Renew(Instant now, Instant until) {
    const std::lock_guard lock(mutex_);
    lapsed_ = now > std::exchange(until_, until) || lapsed_;
  }

  // Whether it has run out at any time since the last call.
  bool TakeLapse(Instant now) {
    const std::lock_guard lock(mutex_);
    return std::exchange(lapsed_, false) || now > until_;
  }

 private:
  std::mutex mutex_;
  Instant until_ = Instant::max();
  bool lapsed_ = false;
};

}  // namespace rooflined
