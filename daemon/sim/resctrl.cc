#include "daemon/sim/resctrl.h"

#include <algorithm>
#include <cerrno>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "common/base/cpu_list.h"
#include "common/base/system_error.h"

namespace rooflined::sim {
namespace {

using resctrl::MountState;
using Interface = ResctrlModel::Interface;

constexpr std::array<absl::string_view, 2> kBandwidthEvents{"mbm_total_bytes", "mbm_local_bytes"};
constexpr std::array<absl::string_view, 7> kTransactions{"local_reads",
                                                         "remote_reads",
                                                         "local_non_temporal_writes",
                                                         "remote_non_temporal_writes",
                                                         "local_reads_slow_memory",
                                                         "remote_reads_slow_memory",
                                                         "dirty_victim_writes_all"};
constexpr unsigned kAssignableCounters = 32;

// Bytes per second of each kind of transaction, in the order of the bits of a mask.
using TransactionRates = std::array<double, 7>;

Interface InterfaceOf(const Model& model) {
  if (model.resctrl.interface != Interface::kNative) return model.resctrl.interface;
  const Generation generation = model.generation();
  const bool guest = (model.sockets.front().Leaf(1).ecx >> 31) != 0;
  if (guest || generation == Generation::kOther) return Interface::kAbsent;
  return generation == Generation::kZen4 || generation == Generation::kZen5
             ? Interface::kBmec
             : Interface::kFixedEvents;
}

bool IsMonitoringGroup(const std::string& path) { return absl::StartsWith(path, "mon_groups/"); }

}  // namespace

Resctrl::Resctrl(const Silicon& silicon, std::function<void()> catch_up)
    : silicon_(silicon),
      catch_up_(std::move(catch_up)),
      interface_(InterfaceOf(silicon.model())),
      state_(interface_ == Interface::kAbsent          ? MountState::kUnsupported
             : silicon.model().resctrl.mounted_by_site ? MountState::kMountedBySite
                                                       : MountState::kUnmounted),
      cpu_group_(silicon.model().cpus()),
      task_group_(silicon.model().cpus()) {
  for (std::uint32_t cpu = 0; cpu < silicon.model().cpus(); ++cpu)
    cache_of_.push_back(silicon.model().L3Of(CpuId{cpu}));
  AddGroup("");
}

MountState Resctrl::state() {
  catch_up_();
  return state_;
}

absl::Status Resctrl::Mount() {
  if (read_only) return SystemError(EPERM, "cannot mount the simulated resctrl");
  if (state() != MountState::kUnmounted)
    return SystemError(EBUSY, "cannot mount the simulated resctrl");
  state_ = MountState::kMountedByUs;
  UpdateRates();
  return absl::OkStatus();
}

absl::Status Resctrl::Unmount() {
  ROOFLINED_RETURN_IF_ERROR(CheckWritable());
  while (groups_.size() > 1) RemoveGroup(std::string(groups_.rbegin()->first)).IgnoreError();
  state_ = MountState::kUnmounted;
  return absl::OkStatus();
}

absl::Status Resctrl::CheckWritable() {
  if (state() < MountState::kMountedByUs) return SystemError(ENOENT, "resctrl is not mounted");
  return read_only ? SystemError(EACCES, "cannot change the simulated resctrl") : absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<void>> Resctrl::TryLock() {
  catch_up_();
  if (locked) return SystemError(EWOULDBLOCK, "cannot lock the simulated resctrl");
  return std::shared_ptr<void>();
}

unsigned Resctrl::FreeCounters() const {
  unsigned free = kAssignableCounters;
  for (const auto& [path, group] : groups_)
    free -= static_cast<unsigned>(std::ranges::count(group.assigned, true));
  return free;
}

void Resctrl::AddGroup(const std::string& path) {
  const bool amd = silicon_.model().generation() != Generation::kXeon;
  Group& group = groups_[path];
  group.caches.assign(std::ranges::max(cache_of_) + 1, Counts{.fresh = {amd, amd}});
  for (bool& assigned : group.assigned) assigned = assigns_on_mkdir && FreeCounters() > 0;
}

absl::Status Resctrl::MakeGroup(const std::string& path) {
  ROOFLINED_RETURN_IF_ERROR(CheckWritable());
  if (groups_.contains(path)) return SystemError(EEXIST, "cannot create " + path);
  if (groups_.size() >= silicon_.model().resctrl.rmids)
    return SystemError(ENOSPC, "cannot create " + path);
  AddGroup(path);
  return absl::OkStatus();
}

absl::Status Resctrl::RemoveGroup(const std::string& path) {
  ROOFLINED_RETURN_IF_ERROR(CheckWritable());
  if (path.empty() || groups_.erase(path) == 0) return SystemError(ENOENT, "cannot remove " + path);
  std::ranges::replace(cpu_group_, path, "");
  std::ranges::replace(task_group_, path, "");
  UpdateRates();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Resctrl::ListDirectories(const std::string& path) {
  if (state() < MountState::kMountedByUs) return std::vector<std::string>{};
  std::set<std::string> names;
  if (!path.empty() && path != "mon_groups") return std::vector<std::string>{};
  if (path.empty()) names = {"info", "mon_data", "mon_groups"};
  for (const auto& [group, counts] : groups_) {
    if (group.empty() || IsMonitoringGroup(group) != (path == "mon_groups")) continue;
    names.emplace(absl::StripSuffix(absl::StripPrefix(group, "mon_groups/"), "/"));
  }
  return std::vector(names.begin(), names.end());
}

absl::StatusOr<std::string> Resctrl::Read(const std::string& path) {
  std::optional<std::string> text;
  if (absl::string_view rest = path; state() < MountState::kMountedByUs) {
    text = std::nullopt;
  } else if (absl::ConsumePrefix(&rest, "info/L3_MON/")) {
    text = ReadInfo(rest);
  } else {
    const std::size_t file = std::min(path.find("mon_data/"), path.rfind('/') + 1);
    text = ReadOfGroup(path.substr(0, file), rest.substr(file));
  }
  if (!text) return SystemError(ENOENT, "cannot open the simulated resctrl's " + path);
  return *text + "\n";
}

std::optional<std::string> Resctrl::ReadInfo(absl::string_view path) const {
  if (path == "num_rmids") return absl::StrCat(silicon_.model().resctrl.rmids);
  if (path == "mon_features") return "llc_occupancy\nmbm_total_bytes\nmbm_local_bytes";
  const bool assigns = interface_ == Interface::kAssignedCounters;
  if (path == "num_mbm_cntrs" && assigns) return "0=32;1=32";
  if (path == "mbm_assign_mode" && assigns) return "[mbm_event]\ndefault";
  for (std::size_t event = 0; event < 2; ++event) {
    std::vector<std::string> words;
    if (interface_ == Interface::kBmec &&
        path == absl::StrCat(kBandwidthEvents[event], "_config")) {
      for (std::size_t cache = 0; cache < groups_.at("").caches.size(); ++cache)
        words.push_back(absl::StrFormat("%d=0x%02x", cache, masks_[event]));
      return absl::StrJoin(words, ";");
    }
    if (assigns &&
        path == absl::StrCat("event_configs/", kBandwidthEvents[event], "/event_filter")) {
      for (std::size_t bit = 0; bit < kTransactions.size(); ++bit) {
        if ((masks_[event] >> bit & 1) != 0) words.emplace_back(kTransactions[bit]);
      }
      return absl::StrJoin(words, ",");
    }
  }
  return std::nullopt;
}

std::optional<std::string> Resctrl::ReadOfGroup(const std::string& group, absl::string_view file) {
  if (!groups_.contains(group)) return std::nullopt;
  if (file == "cpus_list") {
    std::vector<CpuId> cpus;
    for (std::uint32_t cpu = 0; cpu < cpu_group_.size(); ++cpu) {
      if (cpu_group_[cpu] == group) cpus.push_back(CpuId{cpu});
    }
    return FormatCpuList(cpus);
  }
  if (file == "mbm_L3_assignments" && interface_ == Interface::kAssignedCounters) {
    const auto [total, local] = groups_[group].assigned;
    return absl::StrCat("mbm_total_bytes:0=", total ? "e" : "_",
                        "\nmbm_local_bytes:0=", local ? "e" : "_");
  }
  if (!absl::ConsumePrefix(&file, "mon_data/mon_L3_")) return std::nullopt;
  const std::pair<absl::string_view, absl::string_view> names = absl::StrSplit(file, '/');
  const auto* const event = std::ranges::find(kBandwidthEvents, names.second);
  unsigned cache = 0;
  if (event == kBandwidthEvents.end() || names.first.size() < 2 ||
      !absl::SimpleAtoi(names.first, &cache) || cache >= groups_[group].caches.size()) {
    return std::nullopt;
  }
  return ReadCount(group, cache, event - kBandwidthEvents.begin());
}

// The root group's count includes those of its monitoring groups. Like Linux, this leaves out any
// of them that cannot be read, and succeeds if one can.
std::string Resctrl::ReadCount(const std::string& group, unsigned cache, std::size_t event) {
  const bool crowded = groups_.size() > silicon_.model().resctrl.tracked_rmids;
  std::optional<std::uint64_t> sum;
  bool unassigned = false;
  for (auto& [path, each] : groups_) {
    if (path != group && !(group.empty() && IsMonitoringGroup(path))) continue;
    Counts& counts = each.caches[cache];
    if (interface_ == Interface::kAssignedCounters && !each.assigned[event]) {
      unassigned = true;
    } else if (counts.unavailable || (crowded && !counts.has_cpus)) {
      counts.fresh[event] = true;
    } else if (!std::exchange(counts.fresh[event], false)) {
      // Even the root group of an idle cache has counted a little since the counts were reset.
      sum =
          sum.value_or(0) + counts.bytes[event].Count(silicon_.time()) + (path.empty() ? 4096 : 0);
    }
  }
  return sum ? absl::StrCat(*sum) : unassigned ? "Unassigned" : "Unavailable";
}

absl::Status Resctrl::Write(const std::string& path, absl::string_view content) {
  ROOFLINED_RETURN_IF_ERROR(CheckWritable());
  ROOFLINED_RETURN_IF_ERROR(Read(path).status());
  const std::string group = path.substr(0, path.rfind('/') + 1);
  const bool of_local = absl::StrContains(absl::StrCat(path, content), "mbm_local_bytes");
  // The kernel accepts only whole lines.
  bool accepted = absl::ConsumeSuffix(&content, "\n");
  if (absl::EndsWith(path, "cpus_list")) {
    accepted = SetCpus(group, content);
  } else if (absl::EndsWith(path, "mbm_L3_assignments")) {
    bool& assigned = groups_[group].assigned[of_local ? 1 : 0];
    assigned = accepted =
        accepted && absl::EndsWith(content, ":*=e") && (assigned || FreeCounters() > 0);
  } else {
    accepted = accepted && SetMask(of_local ? 1 : 0, content);
  }
  UpdateRates();
  return accepted ? absl::OkStatus()
                  : SystemError(EINVAL, "cannot write the simulated resctrl's " + path);
}

// Sets an event's mask. Different masks for different caches are not modelled.
bool Resctrl::SetMask(std::size_t event, absl::string_view text) {
  unsigned mask = 0;
  if (interface_ == Interface::kBmec) {
    const auto caches = static_cast<std::size_t>(std::ranges::count(text, '='));
    if (caches != groups_[""].caches.size() ||
        !absl::SimpleHexAtoi(text.substr(text.rfind('=') + 1), &mask) || mask > 0x7F) {
      return false;
    }
  } else {
    for (const absl::string_view name : absl::StrSplit(text, ',')) {
      const auto* const bit = std::ranges::find(kTransactions, name);
      if (bit == kTransactions.end()) return false;
      mask |= 1U << (bit - kTransactions.begin());
    }
  }
  if (std::exchange(masks_[event], mask) == mask) return true;
  for (auto& [path, group] : groups_)
    std::ranges::fill(group.caches, Counts{.fresh = {true, true}});
  return true;
}

bool Resctrl::SetCpus(const std::string& group, absl::string_view text) {
  const auto cpus = ParseCpuList(text);
  const auto is_allowed = [&](CpuId cpu) {
    if (!silicon_.IsOnline(cpu)) return false;
    // A monitoring group may take a CPU from its siblings, but not from another control group.
    const std::string& holder = cpu_group_[Number(cpu)];
    return !IsMonitoringGroup(group) || holder.empty() || IsMonitoringGroup(holder);
  };
  if (!cpus.ok() || !std::ranges::all_of(*cpus, is_allowed)) return false;
  std::ranges::replace(cpu_group_, group, "");
  for (const CpuId cpu : *cpus) cpu_group_[Number(cpu)] = group;
  return true;
}

const std::string& Resctrl::GroupOfWork(std::uint32_t cpu) const {
  return task_group_[cpu].empty() ? cpu_group_[cpu] : task_group_[cpu];
}

void Resctrl::UpdateRates() {
  if (state_ < MountState::kMountedByUs) return;
  const Model& model = silicon_.model();
  const std::size_t caches = groups_[""].caches.size();
  const auto work_of = [&](std::uint32_t cpu) -> const Work& {
    return silicon_.CoreOf(CpuId{cpu}).work();
  };
  const auto write_backs_of = [&](const Work& work) {
    return model.resctrl.counts_write_backs
               ? work.write_bytes_per_second * (1 - work.non_temporal_share)
               : 0;
  };
  std::vector<double> cache_reads(caches);
  std::vector<double> cache_write_backs(caches);
  std::vector<double> cache_remote_write_backs(caches);
  for (std::uint32_t cpu = 0; cpu < cache_of_.size(); ++cpu) {
    cache_reads[cache_of_[cpu]] += work_of(cpu).read_bytes_per_second;
    cache_write_backs[cache_of_[cpu]] += write_backs_of(work_of(cpu));
    cache_remote_write_backs[cache_of_[cpu]] +=
        write_backs_of(work_of(cpu)) * work_of(cpu).remote_share;
  }

  std::map<std::pair<absl::string_view, unsigned>, TransactionRates> rates;
  for (std::uint32_t cpu = 0; cpu < cache_of_.size(); ++cpu) {
    const Work& work = work_of(cpu);
    const unsigned cache = cache_of_[cpu];
    // Each line that is read evicts another, so the evictors of modified lines follow the reads.
    const bool by_evictions = model.resctrl.charges_evictor && cache_reads[cache] > 0;
    const double evicted_share = by_evictions ? work.read_bytes_per_second / cache_reads[cache] : 0;
    const double write_backs =
        by_evictions ? evicted_share * cache_write_backs[cache] : write_backs_of(work);
    const double remote_write_backs = by_evictions ? evicted_share * cache_remote_write_backs[cache]
                                                   : write_backs * work.remote_share;
    const double streamed = work.write_bytes_per_second * work.non_temporal_share;
    TransactionRates& rate = rates[{GroupOfWork(cpu), cache}];
    rate[0] += work.read_bytes_per_second * (1 - work.remote_share);
    if (model.resctrl.counts_reads_from_other_caches) rate[0] += work.cache_read_bytes_per_second;
    rate[1] += work.read_bytes_per_second * work.remote_share;
    // A Xeon tells local write-backs from remote ones, just as it does for non-temporal writes.
    const bool xeon = model.generation() == Generation::kXeon;
    rate[2] += streamed * (1 - work.remote_share) + (xeon ? write_backs - remote_write_backs : 0);
    rate[3] += streamed * work.remote_share + (xeon ? remote_write_backs : 0);
    if (!xeon) rate[6] += write_backs;
  }

  for (auto& [path, group] : groups_) {
    for (unsigned cache = 0; cache < caches; ++cache) {
      Counts& counts = group.caches[cache];
      const auto rate = rates.find({path, cache});
      counts.has_cpus = rate != rates.end();
      for (std::size_t event = 0; event < 2; ++event) {
        double sum = 0;
        for (std::size_t bit = 0; counts.has_cpus && bit < kTransactions.size(); ++bit)
          sum += (masks_[event] >> bit & 1) != 0 ? rate->second[bit] : 0;
        counts.bytes[event].SetRate(silicon_.time(),
                                    counts.unavailable ? 0 : model.resctrl.scale * sum);
      }
    }
  }
}

void Resctrl::OnOffline(CpuId cpu) {
  cpu_group_[Number(cpu)].clear();
  UpdateRates();
}

void Resctrl::SetTaskGroup(CpuId cpu, const std::string& group) {
  catch_up_();
  if (groups_.contains(group)) task_group_[Number(cpu)] = group;
  UpdateRates();
}

void Resctrl::SetUnavailable(CpuId cpu, bool unavailable) {
  catch_up_();
  for (auto& [path, group] : groups_) {
    Counts& counts = group.caches[cache_of_[Number(cpu)]];
    if (unavailable && path != GroupOfWork(Number(cpu))) continue;
    if (std::exchange(counts.unavailable, unavailable) != unavailable) counts.fresh = {true, true};
  }
  UpdateRates();
}

void Resctrl::AddFalseBytes(CpuId cpu, double bytes) {
  groups_[GroupOfWork(Number(cpu))].caches[cache_of_[Number(cpu)]].bytes[0].Add(bytes);
}

}  // namespace rooflined::sim
