#include "daemon/counters/perf/perf_bank.h"

#include <algorithm>
#include <cerrno>

#include <absl/strings/str_cat.h>

#include "daemon/counters/perf/diagnosis.h"
#include "daemon/events/planner.h"
#include "daemon/host/system_error.h"

namespace rooflined::perf {
namespace {

using namespace std::chrono_literals;

// Each try makes a profiler share the counters for one interval.
constexpr Duration kTimeShrunk = 60s;
// Before its fix in 2025, Linux lets a full UMC counter freeze, which the data slots can reach in
// 12 hours. Only closing the event clears it.
constexpr Duration kUmcLifetime = 4h;
constexpr Duration kUmcMayFreeze = 9h;
// The kernel takes IRPERF for 64 bits wide, which it may not be.
constexpr BitField kIrperfWidth{.low = 0, .width = 48};

bool IsIrperf(const Reading& reading) {
  return reading.set->source == Source::kInstructions && !reading.set->needs_counters();
}

Fault Contested(CpuId cpu) {
  return {Cause::kCountersInUse,
          absl::StrCat("other perf events compete for counters that CPU ", Number(cpu),
                       " reads, so only the most important source stays on them for now"),
          "none while a profiler runs; otherwise look for another monitoring agent"};
}

Fault RawWriter(CpuId cpu) {
  return {Cause::kCountersInUse,
          absl::StrCat("another program has written to /dev/cpu/", Number(cpu),
                       "/msr and keeps it open, and perf cannot see what it changed"),
          "counting resumes when it ends ('fuser -v /dev/cpu/*/msr' names it); if it never touches "
          "counters, set other_tools.watch_msr_writes = false"};
}

}  // namespace

PerfBank::PerfBank(Host& host, Site site, CpuId reader, std::vector<EncodedSet> sets)
    : host_(host), site_(std::move(site)), reader_(reader), sets_(std::move(sets)) {
  for (const EncodedSet& encoded : sets_) readings_.push_back({.set = encoded.set});
}

absl::Span<const Reading> PerfBank::Read(const Conditions& conditions) {
  for (Reading& reading : readings_) reading.ClearInterval();
  bool keep = !groups_.empty() && Collect();
  const Instant now = host_.Now();

  const bool watchdog = conditions.nmi_watchdog && site_.unit == Unit::kCore;
  if (std::exchange(nmi_watchdog_, watchdog) != watchdog ||
      (shrunk_until_ && now >= *shrunk_until_)) {
    shrunk_until_.reset();
    keep = false;
  }
  if (site_.unit == Unit::kUmc && now - opened_ >= kUmcLifetime) keep = false;
  // Review comes first, because a raw writer may have begun.
  reopen_ = !keep;
  return readings_;
}

bool PerfBank::Collect() {
  const Instant began = host_.Now();
  const Duration elapsed = began - last_read_;
  bool keep = true;
  for (Running& running : groups_) {
    const auto delta = running.group.Read();
    // The events of a CPU that has been offline never run again.
    const bool detached =
        delta.ok() ? delta->enabled < elapsed * 9 / 10 - 10ms : absl::IsAborted(delta.status());
    if (detached || !delta.ok()) {
      DiscardAll(running, detached ? Discard::kStopped : Discard::kReadError);
      keep = false;
      continue;
    }
    Count(running, *delta);

    const bool behind = delta->running < delta->enabled * 99 / 100 && !takes_turns();
    if (behind && !shrunk_until_ && site_.counters > 0) {
      shrunk_until_ = began + kTimeShrunk;
      keep = false;
    }
  }
  last_read_ = host_.Now();

  for (Reading& reading : readings_) {
    if (site_.unit == Unit::kUmc && began - opened_ > kUmcMayFreeze && reading.counted()) {
      reading.DiscardInterval(Discard::kTooLong);
    }
  }
  CheckIrperf();
  return keep;
}

void PerfBank::Count(const Running& running, const Group::Delta& delta) {
  if (delta.enabled == Duration{}) return;
  // Scaled up from so little, a count would be a guess.
  if (delta.running <= delta.enabled / 20) {
    DiscardAll(running, Discard::kNotScheduled);
    return;
  }
  for (std::size_t i = 0; i < running.members.size(); ++i) {
    const auto [set, event] = running.members[i];
    Reading& reading = readings_[set];
    if (reading.discarded) continue;
    const std::uint64_t count =
        IsIrperf(reading) ? kIrperfWidth.Get(delta.counts[i]) : delta.counts[i];
    reading.counts[event] =
        static_cast<double>(count) * sets_[set].encodings[event].scale * delta.Scale();
    // The kernel stamps the counts as it reads them, so there is no slack.
    reading.seconds = ToSeconds(delta.enabled);
    reading.scaled = reading.scaled || delta.running < delta.enabled;
  }
}

// Reading a CPU's events runs instructions on it, so a working IRPERF never stands still.
void PerfBank::CheckIrperf() {
  for (Reading& reading : readings_) {
    if (!IsIrperf(reading) || !reading.counted()) continue;
    reading.fault.reset();
    if (reading.counts[0] > 0) continue;
    reading.DiscardInterval(Discard::kStopped);
    reading.fault = {Cause::kDeviceError,
                     absl::StrCat("IRPERF is disabled on CPU ", Number(reader_),
                                  ", as LIKWID leaves it when it ends"),
                     "set bit 30 of MSR 0xC0010015 again, or use access = \"msr\", which does so"};
  }
}

void PerfBank::DiscardAll(const Running& running, Discard reason) {
  for (const Member& member : running.members) readings_[member.set].DiscardInterval(reason);
}

void PerfBank::Review(const Interference& interference) {
  const bool spoilt = raw_writer_ || interference.since_last_read;
  raw_writer_ = interference.ongoing;
  // Beside a writer, only the registers may be opened.
  const bool reopen = raw_writer_ ? groups_.empty() : spoilt || reopen_;
  if (reopen && backoff_.Due(host_.Now())) Reopen();

  for (Reading& reading : readings_) {
    if (!reading.set->needs_counters() && !IsIrperf(reading)) continue;
    if (spoilt && reading.counted()) reading.DiscardInterval(Discard::kTaken);
    if (raw_writer_) reading.fault = RawWriter(*raw_writer_);
  }
}

void PerfBank::Reopen() {
  absl::Status status = Open(Arrange());
  // The kernel knows of counters that we cannot have.
  if (ErrnoOf(status) == EINVAL && !shrunk_until_) {
    shrunk_until_ = host_.Now() + kTimeShrunk;
    status = Open(Arrange());
  }
  opened_ = last_read_ = host_.Now();
  backoff_.Record(/*failed=*/!status.ok(), opened_);
  if (status.ok()) return;
  groups_.clear();
  const Fault fault = ExplainFailure(host_, status);
  for (Reading& reading : readings_) reading.fault = fault;
}

// Decides the groups, and gives a fault to each set that is in none.
std::vector<std::vector<PerfBank::Member>> PerfBank::Arrange() {
  std::vector<Member> on_counters;
  std::vector<Member> in_registers;
  // The kernel's own check of a group's size overlooks the watchdog.
  CounterMask free = FirstCounters(site_.counters) & ~CounterMask{nmi_watchdog_ ? 1U : 0U};
  for (std::size_t set = 0; set < readings_.size(); ++set) {
    Reading& reading = readings_[set];
    const EventSet& events = *reading.set;
    reading.fault.reset();
    if (events.needs_counters() && raw_writer_) {
      reading.fault = RawWriter(*raw_writer_);
    } else if (events.needs_counters() && !takes_turns()) {
      if (!TakeCounters(events, free)) {
        reading.fault = NoRoom(events.source, site_.counters, nmi_watchdog_);
      } else if (shrunk_until_ && !on_counters.empty()) {
        reading.fault = Contested(reader_);
      }
    }
    for (std::size_t event = 0; !reading.fault && event < events.events.size(); ++event) {
      (events.needs_counters() ? on_counters : in_registers).push_back({set, event});
    }
  }

  std::vector<std::vector<Member>> groups;
  for (std::size_t i = 0; i < on_counters.size(); ++i) {
    if (i == 0 || (takes_turns() && i % site_.counters == 0)) groups.emplace_back();
    groups.back().push_back(on_counters[i]);
  }
  // Registers share the read with the counters, unless they would have to share their waiting.
  if (!in_registers.empty() && (groups.empty() || shrunk_until_)) groups.emplace_back();
  for (const Member& member : in_registers) groups.back().push_back(member);
  return groups;
}

absl::Status PerfBank::Open(const std::vector<std::vector<Member>>& arrangement) {
  groups_.clear();
  for (const std::vector<Member>& members : arrangement) {
    std::vector<Encoding> encodings;
    encodings.reserve(members.size());
    for (const auto& [set, event] : members) encodings.push_back(sets_[set].encodings[event]);
    auto group = Group::Open(host_, reader_, encodings);
    if (!group.ok()) return group.status();
    groups_.push_back({*std::move(group), members});
  }
  return absl::OkStatus();
}

}  // namespace rooflined::perf
