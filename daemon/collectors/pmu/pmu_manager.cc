#include "daemon/collectors/pmu/pmu_manager.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <system_error>
#include <tuple>

#include <absl/strings/str_cat.h>

#include "common/machine/kernel_settings.h"
#include "daemon/collectors/pmu/msr/msr_backend.h"

namespace rooflined {
namespace {

std::optional<CpuId> FirstOf(const std::vector<CpuId>& among, const std::set<CpuId>& cpus) {
  if (cpus.empty()) return std::nullopt;
  const auto cpu = std::ranges::find_if(among, [&](CpuId each) { return cpus.contains(each); });
  return cpu != among.end() ? std::optional(*cpu) : std::nullopt;
}

Fault OnLoan() {
  return {Cause::kLent, "the counters are lent to another tool",
          "none; they come back when the loan ends, and 'rooflinectl status' lists the loans"};
}

Fault LeftToProfiler() {
  return {Cause::kProfiler, "the counters are left to a user's profiler",
          "none; they come back when its job ends, or its process where it has no job"};
}

Fault LentToLikwid(uid_t owner) {
  return {
      Cause::kLikwidLock,
      absl::StrCat(kLikwidLockFile, " belongs to uid ", owner,
                   ", so the counters are left to that user"),
      absl::StrCat("none if a job has asked for them. Otherwise run 'chown root ", kLikwidLockFile,
                   "', or add \"", owner, "\" to other_tools.likwid_idle_owners")};
}

bool Covers(const PmuRead& read, const std::vector<SharedPmu*>& pmus) {
  const std::set<SharedPmu*> were_read(read.pmus().begin(), read.pmus().end());
  return std::ranges::all_of(pmus, [&](SharedPmu* pmu) { return were_read.contains(pmu); });
}

bool AlternatesForSession(const SharedPmu& pmu) {
  return !pmu.sessions().empty() && pmu.alternates();
}

}  // namespace

PmuManager::PmuManager(Host& host, const SamplingSettings& settings, ProfiledCpus& profilers,
                       ReadHandler on_read)
    : host_(host),
      other_tools_(settings.other_tools),
      discovery_(host, settings),
      on_read_(std::move(on_read)),
      profilers_(profilers) {}

template <class Predicate>
std::vector<SharedPmu*> PmuManager::Select(const Predicate& wanted) {
  std::vector<SharedPmu*> chosen;
  for (SharedPmu& pmu : pmus_) {
    if (wanted(pmu.instance())) chosen.push_back(&pmu);
  }
  return chosen;
}

PmuRead PmuManager::Sweep(const std::shared_ptr<const Machine>& machine) {
  const bool kernel_changed = discovery_.RescanPmus();
  conditions_.nmi_watchdog = NmiWatchdogIsOn(host_);
  const std::optional<uid_t> owner = LockOwner();
  const bool changed = kernel_changed || machine != machine_ || owner != lock_owner_;
  offline_.clear();
  if (changed) {
    machine_ = machine;
    lock_owner_ = owner;
    ReadOfflineCpus();
    Rebuild();
    leftovers_due_ = {};
  }
  if (host_.Now() >= leftovers_due_) RestoreLeftovers();

  const std::vector<SharedPmu*> all = Select([](const PmuInstance&) { return true; });
  // After a change of PMUs, do an extra read, so that all CPUs begin their first interval at nearly
  // the same time. A new reader programs its counters in its first read, which is slow. With
  // staggered starts, the first rate of a socket whose CPUs are unevenly loaded would be wrong.
  if (changed) Read(all);
  PmuRead read = ReadAlwaysOn(all);
  for (SharedPmu& pmu : offline_) {
    if (pmu.has_reader() && readings_.contains(pmu.instance().socket)) AddToReadings(pmu);
  }
  return read;
}

std::vector<SharedPmu*> PmuManager::CorePmus(const std::vector<CpuId>& cpus) {
  return Select([&](const PmuInstance& instance) {
    return instance.unit == Unit::kCore && std::ranges::binary_search(cpus, instance.cpus.front());
  });
}

PmuRead PmuManager::ReadCpus(const std::vector<CpuId>& cpus) {
  return ReadAlwaysOn(CorePmus(cpus));
}

// Takes the final counts of CPUs that have gone offline, and moves their PMUs to `offline_`. Only
// perf keeps such counts: an offline CPU's MSRs can no longer be read.
void PmuManager::ReadOfflineCpus() {
  const std::vector<SharedPmu*> gone = Select([&](const PmuInstance& instance) {
    return instance.unit == Unit::kCore && !machine_->IsOnline(instance.cpus.front());
  });
  if (gone.empty()) return;
  for (SharedPmu* pmu : gone) {
    if (pmu->backend().access() == Access::kMsr) pmu->TakeReader();
  }
  conditions_.cpu_went_offline = true;
  Read(gone);
  conditions_.cpu_went_offline = false;
  for (auto next = pmus_.begin(); next != pmus_.end();) {
    const auto pmu = next++;
    if (std::ranges::count(gone, &*pmu) > 0) offline_.splice(offline_.end(), pmus_, pmu);
  }
}

// Tries once a minute to restore the MSRs that could not be restored earlier, as on a CPU that was
// offline. The MSR backend also does this when it opens a PMU, but it may never open that PMU
// again.
void PmuManager::RestoreLeftovers() {
  leftovers_due_ = host_.Now() + std::chrono::minutes(1);
  leftovers_restored_ = absl::OkStatus();
  std::set<std::string> in_use;
  for (const SharedPmu& pmu : pmus_) {
    if (!pmu.has_reader() || pmu.backend().access() != Access::kMsr) continue;
    in_use.insert(pmu.instance().name);
    leftovers_restored_.Update(pmu.reader()->restore_status());
  }
  leftovers_restored_.Update(RestoreLeftoverRegisters(host_, *machine_, in_use).status());
}

PmuRead PmuManager::ReadAlwaysOn(const std::vector<SharedPmu*>& pmus) {
  for (auto& [socket, sources] : readings_) {
    for (SourceReadings& source : sources.values) source.observations.clear();
  }
  PmuRead read = ReadPmus(pmus, SharedPmu::ReadPurpose::kAlwaysOn);
  for (SharedPmu* pmu : pmus) AddToReadings(*pmu);
  return read;
}

void PmuManager::AddToReadings(SharedPmu& pmu) {
  SocketReadings& sources = readings_[pmu.instance().socket];
  for (const Reading& reading : pmu.TakeAlwaysOnReadings()) {
    if (reading.set->source == Source::kSession || !pmu.InUse(reading.set)) continue;
    sources[reading.set->source].observations.push_back({&pmu.instance(), &reading});
  }
}

PmuRead PmuManager::ReadPmus(std::vector<SharedPmu*> pmus, SharedPmu::ReadPurpose purpose) {
  // If any L3 cache's PMU is to be read, read them all. A session's sum over several caches is
  // valid only if they were read together, and the sessions' sets of caches can overlap.
  const auto is_l3 = [](const SharedPmu* pmu) { return pmu->instance().unit == Unit::kL3; };
  if (std::erase_if(pmus, is_l3) > 0) {
    for (SharedPmu& pmu : pmus_) {
      if (is_l3(&pmu)) pmus.push_back(&pmu);
    }
  }
  const Instant time = host_.Now();
  std::vector<SharedPmu::PendingRead> pending;
  pending.reserve(pmus.size());
  for (SharedPmu* pmu : pmus) pending.push_back(pmu->BeginRead(conditions_));
  const RawWrites writes = TakeRawWrites();
  for (std::size_t i = 0; i < pmus.size(); ++i) {
    std::move(pending[i])
        .Finish(FirstOf(pmus[i]->instance().cpus, writes.still_open), time, purpose);
  }
  if (!demands_.empty()) TellSessions(pmus);
  return {time, std::move(pmus)};
}

void PmuManager::TellSessions(const std::vector<SharedPmu*>& pmus) {
  std::vector<SessionDemand*> concerned;
  for (SharedPmu* pmu : pmus) {
    for (SessionDemand* session : pmu->sessions()) {
      if (session->being_read.empty()) concerned.push_back(session);
      session->being_read.push_back(pmu);
    }
  }
  for (SessionDemand* session : concerned) {
    on_read_(session->id, session->being_read);
    session->being_read.clear();
  }
}

RawWrites PmuManager::TakeRawWrites() {
  const bool exposed = !retired_.empty() || std::ranges::any_of(pmus_, [](const SharedPmu& pmu) {
    return pmu.exposed_to_raw_writes() && pmu.has_reader();
  });
  RawWrites writes =
      exposed && other_tools_.watch_msr_writes ? host_.TakeRawWrites(machine_->cpus) : RawWrites{};
  std::erase_if(retired_,
                [&](const RetiredReader& each) { return !FirstOf(each.cpus, writes.still_open); });
  watch_error_ = writes.watch_error;
  if (writes.written.empty() && !writes.watch_began_late) return writes;
  for (SharedPmu& pmu : pmus_) {
    pmu.NoteRawWrites(FirstOf(pmu.instance().cpus, writes.written).has_value(),
                      writes.watch_began_late);
  }
  return writes;
}

std::vector<std::string> PmuManager::Warnings() const {
  std::vector<std::string> warnings;
  if (!leftovers_restored_.ok()) {
    warnings.push_back(
        absl::StrCat("cannot put back registers that rooflined no longer uses, and keeps trying:  ",
                     leftovers_restored_.message()));
  }
  if (watch_error_ == 0) return warnings;
  warnings.push_back(absl::StrCat(
      "cannot watch /dev/cpu/N/msr (", std::generic_category().message(watch_error_),
      "), so a tool that writes the counters directly would spoil the counts unnoticed. Let the "
      "daemon's user read those devices, or hand the counters over through ",
      kLikwidLockFile));
  return warnings;
}

std::optional<uid_t> PmuManager::LockOwner() {
  const uid_t owner = host_.OwnerOf(kLikwidLockFile).value_or(0);
  const bool idle = owner == 0 || std::ranges::count(other_tools_.likwid_idle_owners, owner) > 0;
  return idle ? std::nullopt : std::optional(owner);
}

Instant PmuManager::SetDemand(const PmuRead& read, SessionId id, const EventDemand& demand) {
  const auto [entry, is_new] = demands_.insert_or_assign(id, SessionDemand{id, demand});
  for (SharedPmu* pmu : is_new ? PmusOf(demand) : std::vector<SharedPmu*>{}) {
    std::vector<SessionDemand*>& sessions = pmu->sessions();
    sessions.insert(std::ranges::upper_bound(sessions, id, {}, &SessionDemand::id), &entry->second);
  }
  // Reprogram no counter if the session asks only for metrics that the daemon counts all the time,
  // such as FLOPs.
  const auto is_total = [](const SessionEvent& event) { return event.total.has_value(); };
  return std::ranges::all_of(demand.spec.events, is_total) ? read.time() : Reconfigure(read.pmus());
}

void PmuManager::RemoveDemands(const PmuRead& read, const std::set<SessionId>& ids) {
  std::vector<SharedPmu*> changed;
  for (SharedPmu* pmu : read.pmus()) {
    std::vector<Event> freed;
    std::erase_if(pmu->sessions(), [&](const SessionDemand* session) {
      if (!ids.contains(session->id)) return false;
      session->demand.AddEvents(session->demand.group, pmu->instance(), freed);
      return true;
    });
    if (!freed.empty()) changed.push_back(pmu);
  }
  for (const SessionId id : ids) demands_.erase(id);
  if (!changed.empty()) Reconfigure(changed);
}

void PmuManager::SetLent(const PmuRead& read, const Lent& lent) {
  if (lent == lent_) return;
  const auto affected = Select(
      [&](const PmuInstance& instance) { return lent.Has(instance) != lent_.Has(instance); });
  if (!Covers(read, affected)) return;
  lent_ = lent;
  Reconfigure(affected);
}

void PmuManager::SetProfiled(const PmuRead& read, const std::set<CpuId>& cpus) {
  if (cpus == profiled_) return;
  const auto affected = Select([&](const PmuInstance& instance) {
    const CpuId cpu = instance.cpus.front();
    return instance.unit == Unit::kCore && cpus.contains(cpu) != profiled_.contains(cpu);
  });
  if (!Covers(read, affected)) return;
  profiled_ = cpus;
  Reconfigure(affected);
}

void PmuManager::SetNeedless(const PmuRead& read, const SourceSet& sources) {
  if (sources == needless_) return;
  const auto affected =
      Select([](const PmuInstance& instance) { return instance.unit == Unit::kCore; });
  if (!Covers(read, affected)) return;
  needless_ = sources;
  Reconfigure(affected);
}

void PmuManager::FollowIrperf(const PmuRead& sweep) {
  std::vector<SharedPmu*> changed;
  for (SharedPmu* pmu : sweep.pmus()) {
    if (pmu->FollowIrperf()) changed.push_back(pmu);
  }
  if (!changed.empty()) Reconfigure(changed);
}

Instant PmuManager::Reconfigure(const std::vector<SharedPmu*>& pmus) {
  for (SharedPmu* pmu : pmus) Configure(*pmu);
  // Read twice. The first read programs the counters, which is so slow that the CPUs would start at
  // different times, so the second marks the start of counting.
  ReadPmus(pmus, SharedPmu::ReadPurpose::kAfterConfigure);
  return ReadPmus(pmus, SharedPmu::ReadPurpose::kAfterConfigure).time();
}

std::vector<Event> PmuManager::DemandsAt(const SharedPmu& pmu, std::optional<SessionId> except) {
  std::vector<Event> events;
  for (const SessionDemand* session : pmu.sessions()) {
    if (session->id != except)
      session->demand.AddEvents(session->demand.group, pmu.instance(), events);
  }
  return events;
}

std::vector<SharedPmu*> PmuManager::PmusOf(const std::set<SessionId>& ids) {
  const auto is_wanted = [&](const SessionDemand* session) { return ids.contains(session->id); };
  std::vector<SharedPmu*> pmus;
  for (SharedPmu& pmu : pmus_) {
    if (std::ranges::any_of(pmu.sessions(), is_wanted)) pmus.push_back(&pmu);
  }
  return pmus;
}

std::vector<SharedPmu*> PmuManager::PmusOf(const EventDemand& demand) {
  return Select([&](const PmuInstance& instance) { return demand.Reaches(instance); });
}

std::vector<SharedPmu*> PmuManager::DistinctPmusOf(const EventDemand& demand) {
  std::vector<SharedPmu*> pmus = PmusOf(demand);
  std::set<std::tuple<Unit, SocketId, std::vector<SessionDemand*>>> seen;
  std::erase_if(pmus, [&](const SharedPmu* pmu) {
    return !seen.emplace(pmu->instance().unit, pmu->instance().socket, pmu->sessions()).second;
  });
  return pmus;
}

bool PmuManager::SessionsReadAlternatingPmus() const {
  return !demands_.empty() && std::ranges::any_of(pmus_, AlternatesForSession);
}

std::vector<SharedPmu*> PmuManager::AlternatingPmusOfSessions() {
  std::vector<SharedPmu*> found;
  for (SharedPmu& pmu : pmus_) {
    if (AlternatesForSession(pmu)) found.push_back(&pmu);
  }
  return found;
}

Fault PmuManager::WhyAbsent(SocketId socket, const SessionEvent& event) const {
  if (const auto sources = readings_.find(socket); sources != readings_.end() && event.total) {
    if (const auto& absent = sources->second[SourceOf(*event.total)].absent) return *absent;
  }
  if (const auto lacking = lacking_.find({socket, event.unit}); lacking != lacking_.end())
    return lacking->second;
  return {Cause::kUnsupported, absl::StrCat("socket ", Number(socket), " does not count it"),
          "'rooflinectl doctor' shows what is counted"};
}

// Replaces the list of PMUs with those that the machine has now, keeping the readers that can stay.
void PmuManager::Rebuild() {
  DiscoveredPmus found = discovery_.Discover(*machine_);
  readings_ = std::move(found.sources);
  lacking_ = std::move(found.lacking);

  std::map<std::string, std::list<SharedPmu>::iterator> open;
  for (auto old = pmus_.begin(); old != pmus_.end(); ++old) open[old->instance().name] = old;
  std::list<SharedPmu> next;
  while (!found.pmus.empty()) {
    const auto old = open.find(found.pmus.front().instance().name);
    if (old != open.end() && old->second->CanStandFor(found.pmus.front())) {
      old->second->TakeInstanceOf(found.pmus.front());
      next.splice(next.end(), pmus_, old->second);
      found.pmus.pop_front();
    } else {
      next.splice(next.end(), found.pmus, found.pmus.begin());
    }
  }
  // The PMUs still in `pmus_` are gone or cannot be reused. Release their counters before the new
  // readers take any.
  for (SharedPmu& old : pmus_) Retire(old, old.TakeReader());
  pmus_ = std::move(next);
  for (SharedPmu& pmu : pmus_) {
    pmu.sessions().clear();
    for (auto& [id, session] : demands_) {
      if (session.demand.Reaches(pmu.instance())) pmu.sessions().push_back(&session);
    }
  }

  // Start to watch for profiled processes before opening our perf events. Ours are CPU-wide and
  // take priority over a process's events, so the watch must be there to notice any they displace.
  const bool has_perf_core = std::ranges::any_of(pmus_, [](const SharedPmu& pmu) {
    return pmu.instance().unit == Unit::kCore && pmu.exposed_to_raw_writes();
  });
  profilers_unseen_ = has_perf_core ? profilers_.Watch() : std::nullopt;
  for (SharedPmu& pmu : pmus_) Configure(pmu);
}

void PmuManager::Configure(SharedPmu& pmu) {
  const PmuInstance& instance = pmu.instance();
  SharedPmu::Restrictions restrictions{.needless = needless_};
  if (lent_.Has(instance)) restrictions.all = OnLoan();
  if (lock_owner_) restrictions.all = LentToLikwid(*lock_owner_);
  // Only the perf backend must free core counters for profilers. With the MSR backend, the kernel
  // simply overwrites the counters that a profiler needs.
  if (instance.unit == Unit::kCore && pmu.exposed_to_raw_writes()) {
    restrictions.all_but_flops =
        profiled_.contains(instance.cpus.front()) ? LeftToProfiler() : profilers_unseen_;
  }
  Retire(pmu, pmu.Configure(machine_->processor, DemandsAt(pmu), restrictions, conditions_));
}

void PmuManager::Retire(const SharedPmu& pmu, std::unique_ptr<PmuReader> reader) {
  if (reader && pmu.exposed_to_raw_writes())
    retired_.push_back({pmu.instance().cpus, std::move(reader)});
}

}  // namespace rooflined
