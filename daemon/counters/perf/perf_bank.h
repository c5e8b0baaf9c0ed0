#pragma once

#include <optional>
#include <vector>

#include "daemon/counters/backoff.h"
#include "daemon/counters/perf/group.h"
#include "daemon/counters/route.h"

namespace rooflined::perf {

struct EncodedSet {
  const EventSet* set;
  // One for each of the set's events.
  std::vector<Encoding> encodings;
};

// One site's events, normally as a single group. The kernel arbitrates with other users of perf by
// letting groups take turns. A bank that falls behind keeps only its first set on the counters, so
// that both sides can run, and tries the others again later.
class PerfBank final : public Bank {
 public:
  PerfBank(Host& host, Site site, CpuId reader, std::vector<EncodedSet> sets);

  absl::Span<const Reading> Read(const Conditions& conditions) override;
  void Review(const Interference& interference) override;

 private:
  struct Member {
    std::size_t set, event;
  };

  struct Running {
    Group group;
    std::vector<Member> members;
  };

  // Returns whether the groups can go on as they are.
  bool Collect();
  void Count(const Running& running, const Group::Delta& delta);
  void CheckIrperf();
  void DiscardAll(const Running& running, Discard reason);

  void Reopen();
  std::vector<std::vector<Member>> Arrange();
  absl::Status Open(const std::vector<std::vector<Member>>& arrangement);
  // The Data Fabric has twice as many channels as counters.
  bool takes_turns() const { return site_.unit == Unit::kDataFabric; }

  Host& host_;
  Site site_;
  CpuId reader_;
  std::vector<EncodedSet> sets_;
  std::vector<Reading> readings_;

  std::vector<Running> groups_;
  Instant opened_, last_read_;
  bool reopen_ = true;
  bool nmi_watchdog_ = false;
  std::optional<Instant> shrunk_until_;
  // A raw writer is at work. Even closing our events would make the kernel overwrite its counters.
  std::optional<CpuId> raw_writer_;
  Backoff backoff_;
};

}  // namespace rooflined::perf
