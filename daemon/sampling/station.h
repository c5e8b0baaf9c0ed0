#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/counters/route.h"
#include "daemon/events/sharing.h"

namespace rooflined {

// One site's bank, shared between the always-on plan and sessions. Sessions sample it whenever they
// like, and the always-on plan still gets one reading for each of its own intervals.
class Station {
 public:
  Station(Site site, Route& route, std::vector<const EventSet*> always_on);

  const Site& site() const { return site_; }
  const Route& route() const { return *route_; }
  // Whether this one's bank would serve `other` too. If so, Move makes it `other`.
  bool Serves(const Station& other) const;
  void Move(const Station& other) { site_ = other.site_; }

  Sharing SharingOf(absl::Span<const Event> demands, const Conditions& conditions) const;
  // The counters that the always-on plan leaves to others.
  unsigned CountersLeft(const Conditions& conditions) const;

  // Decides what is counted from the next sample on. With a `ban` no counter is used. Returns a
  // bank that is no longer needed.
  std::unique_ptr<Bank> Fit(const Processor& processor, absl::Span<const Event> demands,
                            const std::optional<Fault>& ban, const Conditions& conditions);
  bool has_bank() const { return bank_ != nullptr; }
  std::unique_ptr<Bank> TakeBank() { return std::move(bank_); }
  const std::optional<Fault>& ban() const { return ban_; }

  // A sample has two steps, because raw writers are looked for after all banks have been read.
  // `starting` says that it follows Fit at once, so that a set that only begins has lost no time.
  void Read(const Conditions& conditions);
  void Conclude(const Interference& interference, Instant now, bool starting);
  // Since the sample before, for every set that is wanted.
  absl::Span<const Reading> sample() const { return sample_; }
  // Whether that was so short a time that a set with no counts has lost none.
  bool brief() const { return brief_; }
  Instant sampled() const { return *sampled_; }
  // Whether a reading comes only with every few samples, and covers them all.
  bool alternates() const;

  // The always-on sets' readings since the last call. Valid until the next sample.
  absl::Span<const Reading> Collect();

  // Someone has written its registers since it was last sampled.
  bool written = false;

 private:
  struct Guest {
    Guest(const Event& wanted, Unit unit)
        : event(wanted), set{Source::kSession, unit, {&event, 1}} {}
    Guest(const Guest&) = delete;

    Event event;
    EventSet set;
  };

  unsigned Counters(const Conditions& conditions) const;
  std::vector<const EventSet*> Admit(const Processor& processor, const Sharing& sharing,
                                     std::list<Guest>& before);
  void Hold(const Reading& next, bool lasted);

  Site site_;
  Route* route_;
  CpuId reader_;
  std::vector<const EventSet*> always_on_;
  std::list<Guest> guests_;
  std::optional<Fault> ban_;

  std::vector<const EventSet*> sets_;
  std::unique_ptr<Bank> bank_;
  // The sets that are wanted and not in the bank, each with the reason.
  std::vector<Reading> absent_;

  std::optional<Instant> sampled_;
  // The bank's own readings, or else those and the absent sets' in `merged_`.
  absl::Span<const Reading> sample_;
  std::vector<Reading> merged_;
  bool brief_ = false;

  // For each always-on set: its samples since the last Collect, and whether there were any.
  std::vector<Reading> held_;
  std::vector<bool> begun_;
  bool collected_ = false;
};

}  // namespace rooflined
