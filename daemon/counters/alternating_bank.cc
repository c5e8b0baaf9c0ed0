#include "daemon/counters/alternating_bank.h"

namespace rooflined {
namespace {

// A forced sweep can end a turn after a millisecond, and scaling that up would multiply its noise.
constexpr double kMostUneven = 3;
// After a stall of hours, the other half would take hours to catch up.
constexpr double kLongestTurnSeconds = 180;

}  // namespace

AlternatingBank::AlternatingBank(const EventSet& set, Opener open)
    : open_(std::move(open)), halves_{Half{set}, Half{set}}, reading_{.set = &set} {
  halves_[0].set.events = set.events.first(set.events.size() / 2);
  halves_[1].set.events = set.events.subspan(set.events.size() / 2);
  bank_ = open_(halves_[turn_].set);
}

absl::Span<const Reading> AlternatingBank::Read(const Conditions& conditions) {
  const Reading& part = bank_->Read(conditions).front();
  reading_.ClearInterval();
  reading_.fault = part.fault;
  reading_.discarded = part.seconds > kLongestTurnSeconds ? Discard::kTooLong : Judge(part);
  if (reading_.discarded || !part.counted()) {
    Forget();
    return {&reading_, 1};
  }

  Half& half = halves_[turn_];
  const Half& other = halves_[1 - turn_];
  half.seconds += part.seconds;
  for (std::size_t i = 0; i < half.set.events.size(); ++i) half.counts[i] += part.counts[i];

  if (half.seconds <= kMostUneven * other.seconds && other.seconds <= kMostUneven * half.seconds) {
    Finish();
    return {&reading_, 1};
  }
  reading_.pending = true;
  if (half.seconds > other.seconds) {
    turn_ = 1 - turn_;
    bank_ = open_(halves_[turn_].set);
    reading_.fault = bank_->Read(conditions).front().fault;
  }
  return {&reading_, 1};
}

void AlternatingBank::Finish() {
  reading_.seconds = halves_[0].seconds + halves_[1].seconds;
  reading_.scaled = true;
  std::size_t event = 0;
  for (const Half& half : halves_) {
    for (std::size_t i = 0; i < half.set.events.size(); ++i) {
      reading_.counts[event++] = half.counts[i] * reading_.seconds / half.seconds;
    }
  }
  Forget();
}

void AlternatingBank::Forget() {
  for (Half& half : halves_) half = {half.set};
}

}  // namespace rooflined
