#pragma once

#include <array>
#include <functional>
#include <memory>

#include "daemon/counters/bank.h"

namespace rooflined {

// Counts a set that is twice too large for its counters, half at a time. It gives a reading once
// both halves have had a fair turn, with each scaled to the time of both.
class AlternatingBank final : public Bank {
 public:
  using Opener = std::function<std::unique_ptr<Bank>(const EventSet& half)>;

  AlternatingBank(const EventSet& set, Opener open);

  absl::Span<const Reading> Read(const Conditions& conditions) override;
  // Its set leaves no room for another.
  void Change(const std::vector<const EventSet*>& /*sets*/) override {}

 private:
  struct Half {
    EventSet set;
    double seconds = 0;
    std::array<double, kMaxEventsInSet> counts{};
  };

  void Finish();
  void Forget();

  Opener open_;
  std::array<Half, 2> halves_;
  std::size_t turn_ = 0;
  std::unique_ptr<Bank> bank_;
  Reading reading_;
};

}  // namespace rooflined
