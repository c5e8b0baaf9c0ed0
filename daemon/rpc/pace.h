#pragma once

#include <algorithm>
#include <atomic>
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
    Book(Clock::now(), Clock::duration(owed_.exchange(0)));
    std::this_thread::sleep_until(ready_);
    const absl::Cleanup book = [this, began = Clock::now()] { Book(began, Clock::now() - began); };
    return action();
  }

  // For what must not be late, such as the end of a measurement. The next Run waits for it.
  template <class Action>
  void RunNow(const Action& action) {
    const Clock::time_point began = Clock::now();
    action();
    owed_ += (Clock::now() - began).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Book(Clock::time_point began, Clock::duration cost) {
    ready_ = std::max(ready_, began - std::chrono::seconds(2)) + 5 * cost;
  }

  const bool exempt_;
  std::mutex mutex_;
  Clock::time_point ready_;
  std::atomic<Clock::rep> owed_ = 0;
};

}  // namespace rooflined
