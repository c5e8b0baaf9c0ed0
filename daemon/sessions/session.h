#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <absl/status/statusor.h>

#include "daemon/sampling/measuring.h"
#include "daemon/sampling/sampler.h"

namespace rooflined {

// A stretch of a session, by its counts at both ends.
struct Stretch {
  std::shared_ptr<const Counts> from, to;
};

// One measurement on the sampler's thread. Any thread may call.
class Session {
 public:
  Session(Sampler& sampler, MeasurementId id, Order order)
      : sampler_(sampler), id_(id), order_(std::move(order)) {}

  const Order& order() const { return order_; }
  // Both as of Open.
  Instant start() const { return start_; }
  const std::map<std::size_t, Fault>& faults() const { return faults_; }

  absl::Status Open(Turn turn);
  // Reads the counters for the last time. It may overtake Open, which then fails.
  void Close();

  // Reads the counters. Null once it is closed.
  std::shared_ptr<const Counts> Peek();
  // The same, since the last call. `refusal` says whether the next turn has begun.
  std::optional<Stretch> Read(std::optional<Turn> next, absl::Status& refusal);

  // Both as of the last time that the counters were read.
  Stretch Whole();
  Stretch Unread();

 private:
  bool Update(const std::function<void(Measuring&)>& then);

  Sampler& sampler_;
  const MeasurementId id_;
  const Order order_;
  Instant start_;
  std::map<std::size_t, Fault> faults_;

  std::mutex mutex_;
  bool open_ = false, closed_ = false;
  const std::shared_ptr<const Counts> none_ = std::make_shared<const Counts>();
  std::shared_ptr<const Counts> latest_ = none_, read_ = none_;
};

}  // namespace rooflined
