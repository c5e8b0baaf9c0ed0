#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include <absl/cleanup/cleanup.h>

namespace rooflined {

// Keeps one user's calls to a fifth of the sampler's time, after a first half second.
class Pace {
 public:
  explicit Pace(bool exempt) : exempt_(exempt) {}

  template <class Action>
  auto Run(const Action& action) {
    if (exempt_) return action();
    const std::lock_guard lock(mutex_);
    std::this_thread::sleep_until(ready_);
    const absl::Cleanup charge = [this, began = Clock::now()] {
      ready_ = std::max(ready_, began - std::chrono::seconds(2)) + 5 * (Clock::now() - began);
    };
    return action();
  }

 private:
  using Clock = std::chrono::steady_clock;

  const bool exempt_;
  std::mutex mutex_;
  Clock::time_point ready_;
};

}  // namespace rooflined
