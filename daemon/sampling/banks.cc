#include "daemon/sampling/banks.h"

#include <algorithm>
#include <system_error>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "daemon/counters/msr/msr_route.h"
#include "daemon/counters/perf/perf_route.h"
#include "daemon/events/catalogue.h"
#include "daemon/events/planner.h"
#include "daemon/machine/kernel_settings.h"

namespace rooflined {
namespace {

Fault NotInCatalogue(const Processor& processor) {
  if (processor.guest && processor.core_counters == 0) {
    return Lacking(processor, "core counters (PMU)");
  }
  if (processor.microarchitecture != Microarchitecture::kUnknown) {
    return {Cause::kUnsupported,
            absl::StrFormat("there are no events for it on %s", Name(processor.microarchitecture)),
            "none"};
  }
  return {Cause::kUnknownCpu,
          absl::StrFormat("this CPU (%s, family 0x%X, model 0x%X) is unknown, and its events are "
                          "not guessed",
                          processor.name, processor.family, processor.model),
          "upgrade rooflined, or report the CPU with the output of 'cpuid -r'"};
}

std::optional<CpuId> FirstOf(const Site& site, const std::set<CpuId>& cpus) {
  if (cpus.empty()) return std::nullopt;
  const auto cpu = std::ranges::find_if(site.cpus, [&](CpuId each) { return cpus.contains(each); });
  return cpu != site.cpus.end() ? std::optional(*cpu) : std::nullopt;
}

Fault Spared(unsigned counters) {
  return {Cause::kSpared,
          absl::StrCat(counters, " core counters are left to other tools, as configured"),
          "lower other_tools.spare_core_counters"};
}

Fault LentToLikwid(uid_t owner) {
  return {Cause::kLikwidLock,
          absl::StrCat(kLikwidLock, " belongs to uid ", owner,
                       ", so the counters are left to that user"),
          absl::StrCat("none if a job has asked for them. Otherwise run 'chown root ", kLikwidLock,
                       "', or add \"", owner, "\" to other_tools.likwid_idle_owners")};
}

}  // namespace

Banks::Banks(Host& host, const SamplingSettings& settings)
    : host_(host),
      access_(settings.access),
      other_tools_(settings.other_tools),
      msr_(MakeMsrRoute(host)),
      perf_(MakePerfRoute(host)) {}

const std::map<SocketId, SocketReport>& Banks::Read(const std::shared_ptr<const Machine>& machine) {
  const bool pmus_changed = perf_->Refresh();
  if (const auto owner = LockOwner(); pmus_changed || machine != machine_ || owner != lock_owner_) {
    machine_ = machine;
    lock_owner_ = owner;
    Fit();
  }

  conditions_ = {.nmi_watchdog = NmiWatchdogIsOn(host_)};
  std::vector<Entry*> all;
  all.reserve(entries_.size());
  for (Entry& entry : entries_) all.push_back(&entry);
  ReadEntries(all);
  warnings_.clear();
  WarnOfUnseenWriters();
  WarnOfStarvedProfilers();
  return reports_;
}

const std::map<SocketId, SocketReport>& Banks::ReadCpus(const std::vector<CpuId>& cpus) {
  std::vector<Entry*> chosen;
  for (Entry& entry : entries_) {
    if (entry.site.unit == Unit::kCore && std::ranges::binary_search(cpus, entry.reader)) {
      chosen.push_back(&entry);
    }
  }
  ReadEntries(chosen);
  return reports_;
}

void Banks::ReadEntries(const std::vector<Entry*>& chosen) {
  for (auto& [socket, report] : reports_) {
    for (SourceReport& source : report.values) source.observations.clear();
  }
  for (const Entry* entry : chosen) {
    SocketReport& report = reports_[entry->site.socket];
    for (const Reading& reading : entry->bank->Read(conditions_)) {
      report[reading.set->source].observations.push_back({&entry->site, &reading});
    }
  }
  ReviewRawWrites(chosen);
}

bool Banks::IsExposed(const Entry& entry) const {
  return entry.route == perf_.get() && entry.site.counters > 0;
}

// After the reads, so that no write before one of them is missed.
void Banks::ReviewRawWrites(const std::vector<Entry*>& chosen) {
  const bool exposed = !retired_.empty() ||
                       std::ranges::any_of(entries_, [&](const Entry& e) { return IsExposed(e); });
  const RawWrites writes =
      exposed && other_tools_.watch_msr_writes ? host_.TakeRawWrites(machine_->cpus) : RawWrites{};
  std::erase_if(retired_,
                [&](const Entry& entry) { return !FirstOf(entry.site, writes.still_open); });
  watch_error_ = writes.watch_error;
  for (Entry& entry : entries_)
    entry.written = entry.written || FirstOf(entry.site, writes.written);
  for (Entry* entry : chosen) {
    const Interference interference{std::exchange(entry->written, false),
                                    FirstOf(entry->site, writes.still_open)};
    entry->bank->Review(IsExposed(*entry) ? interference : Interference{});
  }
}

void Banks::WarnOfUnseenWriters() {
  if (watch_error_ == 0) return;
  warnings_.push_back(absl::StrCat(
      "cannot watch /dev/cpu/N/msr (", std::generic_category().message(watch_error_),
      "), so a tool that writes the counters directly would spoil the counts unnoticed. Let the "
      "daemon's user read those devices, or hand the counters over through ",
      kLikwidLock));
}

// Linux runs a CPU's events before a process's, so ours never fall behind those, and never shrink.
void Banks::WarnOfStarvedProfilers() {
  const auto cpu = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.site.unit == Unit::kCore && IsExposed(entry);
  });
  if (cpu == entries_.end()) return;
  CounterMask free = FirstCounters(cpu->site.counters - (conditions_.nmi_watchdog ? 1 : 0));
  for (const EventSet* set : cpu->sets) {
    if (set->needs_counters()) TakeCounters(*set, free);
  }
  if (free != 0) return;
  warnings_.emplace_back(
      "no core counter is left, so a profiler that follows a process, such as 'perf stat ./app', "
      "counts nothing. To leave it some, set other_tools.spare_core_counters");
}

std::optional<uid_t> Banks::LockOwner() {
  const uid_t owner = host_.OwnerOf(kLikwidLock).value_or(0);
  const bool idle = owner == 0 || std::ranges::count(other_tools_.likwid_idle_owners, owner) > 0;
  return idle ? std::nullopt : std::optional(owner);
}

// With perf the kernel arbitrates with users' profilers, and Secure Boot allows it.
Route& Banks::RouteOf(Unit unit) {
  if (access_) return access_ == Access::kPerf ? *perf_ : *msr_;
  const Processor& processor = machine_->processor;
  return processor.vendor == Vendor::kAmd && perf_->Lacks(processor, unit) ? *msr_ : *perf_;
}

void Banks::Fit() {
  reports_.clear();
  std::vector<Entry> wanted;
  for (const Socket& socket : machine_->sockets) {
    for (SourceReport& report : reports_[socket.id].values) {
      report.access = RouteOf(Unit::kCore).access();
      report.absent = NotInCatalogue(machine_->processor);
    }
    for (const Unit unit : AllOf<Unit>()) Want(unit, socket, wanted);
  }

  std::map<std::string, Entry*> open;
  for (Entry& entry : entries_) open[entry.site.name] = &entry;
  for (Entry& entry : wanted) {
    Entry* old = open[entry.site.name];
    if (old != nullptr && old->route == entry.route && old->sets == entry.sets &&
        old->site.pmu == entry.site.pmu &&
        std::ranges::binary_search(entry.site.cpus, old->reader)) {
      entry.reader = old->reader;
      entry.written = old->written;
      entry.bank = std::move(old->bank);
    } else {
      entry.bank = entry.route->Open(machine_->processor, entry.site, entry.reader, entry.sets);
    }
  }
  for (Entry& entry : entries_) {
    if (entry.bank && IsExposed(entry)) retired_.push_back(std::move(entry));
  }
  // The banks that are left release their counters here, before the new ones claim any.
  entries_ = std::move(wanted);
}

void Banks::Want(Unit unit, const Socket& socket, std::vector<Entry>& wanted) {
  const Processor& processor = machine_->processor;
  Route& route = RouteOf(unit);
  const Sites sites = route.FindSites(unit, *machine_, socket);
  std::vector<const EventSet*> sets;
  const unsigned spare = unit == Unit::kCore ? other_tools_.spare_core_counters : 0;
  CounterMask allowance =
      FirstCounters(processor.core_counters - std::min(spare, processor.core_counters));
  for (const EventSet& set : CatalogueFor(processor.microarchitecture).sets) {
    SourceReport& report = reports_[socket.id][set.source];
    if (set.unit != unit || report.set != nullptr) continue;
    report.access = route.access();
    report.absent = route.Refuses(processor, set);
    if (const auto* fault = std::get_if<Fault>(&sites); fault != nullptr && !report.absent) {
      report.absent = *fault;
    }
    if (lock_owner_ && set.needs_counters() && !report.absent)
      report.absent = LentToLikwid(*lock_owner_);
    if (spare > 0 && set.needs_counters() && !report.absent && !TakeCounters(set, allowance) &&
        set.source != Source::kFlops) {
      report.absent = Spared(spare);
    }
    if (report.absent) continue;

    report.set = &set;
    sets.push_back(&set);
    if (&route == perf_.get()) continue;
    const std::optional<Fault> refusal = perf_->Refuses(processor, set);
    if (!refusal && access_) report.remedy_through_perf = "use the perf route (access = \"auto\")";
    if (refusal && refusal->cause == Cause::kModuleNotLoaded && !access_)
      report.remedy_through_perf = refusal->remedy;
  }
  if (sets.empty()) return;
  for (const Site& site : std::get<std::vector<Site>>(sites)) {
    wanted.push_back({.site = site, .route = &route, .reader = site.cpus.front(), .sets = sets});
  }
}

}  // namespace rooflined
