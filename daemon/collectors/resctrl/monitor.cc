#include "daemon/collectors/resctrl/monitor.h"

#include <algorithm>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "common/base/cpu_list.h"

namespace rooflined::resctrl {
namespace {

// AMD's hardware tracks about 64 groups, and beyond that may reset any group's counts without a
// sign. These two limits keep the total well below that. The second also limits a sweep's reads.
constexpr std::size_t kMostGroupsOnAmd = 48;
constexpr std::size_t kMostGroupsOfOthers = 32;

absl::StatusOr<Groups> GroupsOfOtherTools(FileSystem& files) {
  auto groups = ListGroups(files);
  if (!groups.ok()) return groups;
  std::erase_if(groups->monitoring,
                [](const std::string& group) { return absl::StartsWith(group, kOwnGroupPrefix); });
  return groups;
}

std::size_t SizeOf(const Groups& groups) {
  return groups.control.size() + groups.monitoring.size() + groups.nested;
}

// How many groups the daemon may make. It takes at most half of the hardware's ids and counters.
std::size_t MostOwnGroups(FileSystem& files, const Events& events, const Machine& machine,
                          const Groups& others) {
  std::size_t ids = 0;
  if (!absl::SimpleAtoi(files.Read("info/L3_MON/num_rmids").value_or(""), &ids)) return 0;
  if (events.interface == EventInterface::kFilters) {
    // The file reads like "0=32;1=32", and each group needs a counter for each event.
    const std::string text = files.Read("info/L3_MON/num_mbm_cntrs").value_or("");
    const std::vector<absl::string_view> words = absl::StrSplit(text, absl::ByAnyChar("=;"));
    std::size_t counters = 0;
    if (words.size() > 1 && absl::SimpleAtoi(words[1], &counters))
      ids = std::min(ids, counters / kEventNames.size());
  }
  if (machine.processor.vendor != Vendor::kAmd) return ids / 2;
  return std::min(ids / 2, kMostGroupsOnAmd - SizeOf(others));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Monitor>> Monitor::Start(FileSystem& files, const Events& events,
                                                        std::shared_ptr<const Machine> machine,
                                                        Instant now) {
  if (std::ranges::any_of(machine->sockets,
                          [](const Socket& each) { return each.l3_caches.empty(); }))
    return absl::FailedPreconditionError("sysfs does not say which CPUs share an L3 cache");
  auto others = GroupsOfOtherTools(files);
  if (!others.ok()) return others.status();
  if (SizeOf(*others) > kMostGroupsOfOthers) {
    return absl::ResourceExhaustedError(
        absl::StrCat("other tools have ", SizeOf(*others), " groups, and with more than ",
                     kMostGroupsOfOthers, " the hardware may lose counts"));
  }
  if (events.interface == EventInterface::kFilters && !HasCounters(files, ""))
    return absl::ResourceExhaustedError("the root group has no hardware counters assigned");
  return std::unique_ptr<Monitor>(
      new Monitor(files, events, std::move(machine), *std::move(others), now));
}

Monitor::Monitor(FileSystem& files, const Events& events, std::shared_ptr<const Machine> machine,
                 Groups others, Instant now)
    : files_(files),
      events_(events),
      machine_(std::move(machine)),
      others_(std::move(others)),
      most_groups_(MostOwnGroups(files, events, *machine_, others_)),
      cache_of_(Number(machine_->cpus.back()) + 1),
      last_batch_(now) {
  for (const Socket& socket : machine_->sockets) {
    for (const auto& [id, cpus] : socket.l3_caches) {
      for (const CpuId cpu : cpus) cache_of_[Number(cpu)] = caches_.size();
      caches_.emplace_back(files, events.masks, others_, socket.id, id, cpus, now);
    }
  }
}

Monitor::~Monitor() {
  for (const auto& [group, cpus] : groups_) files_.RemoveGroup(group).IgnoreError();
}

bool Monitor::AddSamples(SampleBatch& batch) {
  last_batch_ = batch.time;
  const auto is_read = [&](CpuId cpu) { return batch.cpus[Number(cpu)].read; };
  for (CacheCounters& cache : caches_) {
    if (std::ranges::any_of(cache.cpus(), is_read)) cache.AddSamples(batch);
  }
  if (!batch.is_sweep) return true;
  // Check after the reads, so that a change just before one of them is not missed.
  if (!AssumptionsHold(batch)) {
    for (const CacheCounters& cache : caches_) cache.AddMissingSample(batch);
    return false;
  }
  RemoveEmptyGroups();
  return true;
}

bool Monitor::AssumptionsHold(const SampleBatch& batch) {
  const auto events = ReadEvents(files_);
  const auto others = GroupsOfOtherTools(files_);
  return !disturbed_ && batch.machine == machine_ && events.ok() && *events == events_ &&
         others.ok() && *others == others_ &&
         (events_.interface != EventInterface::kFilters || HasCounters(files_, "")) &&
         std::ranges::all_of(groups_, [&](const auto& group) { return HoldsItsCpus(group.first); });
}

// A group loses a CPU without notice if another tool takes it, or if it goes offline for a moment.
bool Monitor::HoldsItsCpus(const std::string& group) {
  const auto text = files_.Read(group + "cpus_list");
  const std::vector<CpuId>& given = groups_.at(group);
  if (!text.ok()) return given.empty();
  const auto cpus = ParseCpuList(*text);
  return cpus.ok() && *cpus == given;
}

void Monitor::RemoveEmptyGroups() {
  std::erase_if(groups_, [&](const auto& entry) {
    const auto& [group, cpus] = entry;
    if (!cpus.empty() || !files_.RemoveGroup(group).ok()) return false;
    for (CacheCounters& cache : caches_) cache.OnGroupRemoved(group);
    return true;
  });
}

std::vector<std::set<std::vector<CpuId>>> Monitor::PartsOf(const Cpusets& cpusets) const {
  std::vector<std::set<std::vector<CpuId>>> parts(caches_.size());
  for (const auto& [id, cpuset] : cpusets.workloads) {
    for (const std::vector<CpuId>* part : cpusets.PartsOf(id)) {
      std::map<std::size_t, std::vector<CpuId>> by_cache;
      for (const CpuId cpu : *part) {
        if (machine_->IsOnline(cpu)) by_cache[cache_of_[Number(cpu)]].push_back(cpu);
      }
      for (auto& [cache, cpus] : by_cache) {
        if (cpus != caches_[cache].cpus()) parts[cache].insert(std::move(cpus));
      }
    }
  }
  return parts;
}

std::set<CpuId> Monitor::CpusOfOtherTools() {
  // List the groups again, because one that was made since the last sweep must keep its CPUs too.
  const Groups others = GroupsOfOtherTools(files_).value_or(others_);
  std::set<CpuId> held;
  for (const auto* groups : {&others.control, &others.monitoring}) {
    for (const std::string& group : *groups) {
      const auto cpus = ParseCpuList(files_.Read(group + "cpus_list").value_or(""));
      if (cpus.ok()) held.insert(cpus->begin(), cpus->end());
    }
  }
  return held;
}

absl::StatusOr<std::string> Monitor::FreeGroup(const CacheCounters& cache,
                                               const std::vector<NewPart>& planned) {
  for (std::size_t number = 0; number < most_groups_; ++number) {
    std::string group = absl::StrCat(kOwnGroupPrefix, number, "/");
    const auto takes_it = [&](const NewPart& part) {
      return part.cache == &cache && part.group == group;
    };
    if (!cache.CpusOf(group).empty() || std::ranges::any_of(planned, takes_it)) continue;
    if (groups_.contains(group)) return group;
    if (absl::Status made = MakeMonitoringGroup(files_, group, events_.interface); !made.ok())
      return made;
    groups_[group];
    return group;
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      "an L3 cache has more jobs than the ", most_groups_, " groups that rooflined may make"));
}

absl::Status Monitor::Assign(const Cpusets& cpusets) {
  std::vector<std::set<std::vector<CpuId>>> wanted = PartsOf(cpusets);
  std::set<std::string> changed;
  is_waiting_ = false;
  for (std::size_t i = 0; i < caches_.size(); ++i) {
    for (const auto& [group, all_cpus] : groups_) {
      const std::vector<CpuId>& cpus = caches_[i].CpusOf(group);
      if (cpus.empty() || wanted[i].erase(cpus) > 0) continue;
      caches_[i].StopPart(group);
      changed.insert(group);
    }
  }
  if (changed.empty() &&
      std::ranges::all_of(wanted, [](const auto& parts) { return parts.empty(); }))
    return absl::OkStatus();

  // While another tool holds the lock, only take CPUs out of our groups, which disturbs nobody.
  const auto lock = files_.TryLock();
  absl::Status status = lock.status();
  const std::set<CpuId> held = CpusOfOtherTools();
  std::vector<NewPart> planned;
  for (std::size_t i = 0; lock.ok() && i < caches_.size(); ++i) {
    // A part can begin only at a read of its cache. One that had to wait begins at the next sweep.
    if (caches_[i].last_read() != last_batch_) {
      is_waiting_ = is_waiting_ || !wanted[i].empty();
      continue;
    }
    for (const std::vector<CpuId>& cpus : wanted[i]) {
      const bool is_held = std::ranges::any_of(cpus, [&](CpuId cpu) { return held.contains(cpu); });
      const auto group =
          is_held ? absl::AlreadyExistsError("another tool's group has some of a job's CPUs")
                  : FreeGroup(caches_[i], planned);
      status.Update(group.status());
      if (!group.ok()) continue;
      planned.push_back({&caches_[i], *group, cpus});
      changed.insert(*group);
    }
  }
  status.Update(MoveCpus(changed, std::move(planned)));
  return status;
}

absl::Status Monitor::MoveCpus(const std::set<std::string>& changed, std::vector<NewPart> planned) {
  // Check all groups before writing any, because a write also takes CPUs from the other groups.
  // Writing to a disturbed group would hide the change, and might take CPUs from another tool.
  for (const std::string& group : changed) disturbed_ = disturbed_ || !HoldsItsCpus(group);
  if (disturbed_) return absl::AbortedError("another tool has changed rooflined's groups");

  for (const std::string& group : changed) {
    std::vector<CpuId>& cpus = groups_.at(group) = {};
    for (const CacheCounters& cache : caches_)
      std::ranges::copy(cache.CpusOf(group), std::back_inserter(cpus));
    for (const NewPart& part : planned) {
      if (part.group == group) std::ranges::copy(part.cpus, std::back_inserter(cpus));
    }
    std::ranges::sort(cpus);
    absl::Status written = files_.Write(group + "cpus_list", FormatCpuList(cpus) + "\n");
    disturbed_ = !written.ok();
    if (disturbed_) return written;
  }
  for (NewPart& part : planned) part.cache->StartPart(part.group, std::move(part.cpus));
  return absl::OkStatus();
}

}  // namespace rooflined::resctrl
