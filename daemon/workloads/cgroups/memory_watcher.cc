#include "daemon/workloads/cgroups/memory_watcher.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "daemon/workloads/cgroups/cgroup_scan.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

// A young job is read more often, so that a short one is seen at all.
constexpr Duration kShortestPeriod = 1s, kLongestPeriod = 5s;
// cgroup v1 shows a number near 2^63 for no limit.
constexpr double kNoLimitV1 = 0x1p62;

// Adds up the values of `keys` in a file with lines such as "anon 4096". Unset without the first
// key.
std::optional<double> SumOfKeys(const std::string& path,
                                std::initializer_list<absl::string_view> keys) {
  const std::string text = CgroupScan().Read(path).value_or("");
  double sum = 0;
  bool has_first = false;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::pair<absl::string_view, absl::string_view> words = absl::StrSplit(line, ' ');
    std::uint64_t value = 0;
    if (std::ranges::count(keys, words.first) == 0 || !absl::SimpleAtoi(words.second, &value))
      continue;
    sum += static_cast<double>(value);
    has_first = has_first || words.first == *keys.begin();
  }
  return has_first ? std::optional(sum) : std::nullopt;
}

std::optional<double> ReadBytes(const std::string& path) {
  const std::string text = CgroupScan().Read(path).value_or("");
  if (absl::StripAsciiWhitespace(text) == "max") return INFINITY;
  std::uint64_t bytes = 0;
  if (!absl::SimpleAtoi(text, &bytes)) return std::nullopt;
  return static_cast<double>(bytes) >= kNoLimitV1 ? INFINITY : static_cast<double>(bytes);
}

// On cgroup v1, a kill is counted only in the victim's own cgroup, which is a step's or a task's.
void ReadKillsV1(const std::string& path, int depth, std::map<std::string, std::uint32_t>& kills) {
  const auto count = SumOfKeys(path + "/memory.oom_control", {"oom_kill"});
  if (count) kills[path] = static_cast<std::uint32_t>(*count);
  if (depth == 2) return;
  for (const std::string& name : CgroupScan().Subfolders(path))
    ReadKillsV1(absl::StrCat(path, "/", name), depth + 1, kills);
}

}  // namespace

bool MemoryWatcher::IsDue(const Job& job, Instant now) const {
  // Any change in a job marks all of its steps as changed, and a job can have hundreds.
  const bool has_changed =
      !job.target.step_in && job.read &&
      (job.target.changed > *job.read || asked_ - kShortestPeriod / 2 > *job.read);
  return !job.read || job.ended || has_changed ||
         now - *job.read >= std::clamp((now - job.found) / 4, kShortestPeriod, kLongestPeriod);
}

std::vector<JobMemory> MemoryWatcher::Read(const std::map<std::string, Target>& targets,
                                           Instant now) {
  for (auto& [path, job] : jobs_) job.ended = true;
  for (const auto& [path, target] : targets) {
    const auto [entry, is_new] = jobs_.try_emplace(path);
    Job& job = entry->second;
    // A cgroup that was made anew under the same name starts its counts from 0.
    if (is_new || std::ranges::find_first_of(target.folder_ids, job.target.folder_ids) ==
                      target.folder_ids.end())
      job = {.target = target, .found = now};
    // Keep the ids of directories that are gone, because the job's record may know only those.
    for (const std::uint64_t id : target.folder_ids) {
      if (std::ranges::count(job.target.folder_ids, id) == 0) job.target.folder_ids.push_back(id);
    }
    job.target.changed = target.changed;
    job.ended = false;
  }
  std::vector<JobMemory> readings;
  if (std::ranges::none_of(jobs_, [&](const auto& each) { return IsDue(each.second, now); }))
    return readings;

  const std::optional<double> of_node =
      explained_kills_ ? SumOfKeys(vmstat_, {"oom_kill"}) : std::nullopt;
  const bool has_new_kills = of_node > explained_kills_;
  for (auto& [path, job] : jobs_) {
    if (has_new_kills || IsDue(job, now)) readings.push_back(ReadJob(path, job, now));
  }
  if (has_new_kills && of_node > explained_kills_)
    ExplainKills(static_cast<std::uint32_t>(*of_node - *explained_kills_), readings);
  explained_kills_ = std::max(explained_kills_, of_node);
  // The node's count matters only from when a job has a count of its own.
  if (!explained_kills_ && std::ranges::any_of(readings, [](const JobMemory& each) {
        return each.oom_kills.has_value();
      }))
    explained_kills_ = SumOfKeys(vmstat_, {"oom_kill"});
  std::erase_if(jobs_, [](const auto& each) { return each.second.ended; });
  if (jobs_.empty()) explained_kills_.reset();
  return readings;
}

JobMemory MemoryWatcher::ReadJob(const std::string& path, Job& job, Instant now) {
  job.read = now;
  JobMemory memory{.folder_ids = job.target.folder_ids, .of_step_in = job.target.step_in};
  std::map<std::string, std::uint32_t> kills;
  if (job.target.is_v1) {
    memory.used_bytes = SumOfKeys(path + "/memory.stat", {"total_rss", "total_shmem"});
    memory.peak_bytes = ReadBytes(path + "/memory.max_usage_in_bytes");
    memory.limit_bytes = ReadBytes(path + "/memory.limit_in_bytes");
    ReadKillsV1(path, 0, kills);
    const auto files =
        SumOfKeys(path + "/memory.stat", {"total_inactive_file", "total_active_file"});
    if (files && memory.limit_bytes) job.has_page_cache = *files > 0.1 * *memory.limit_bytes;

  } else {
    memory.used_bytes = SumOfKeys(path + "/memory.stat", {"anon", "shmem", "pagetables",
                                                          "kernel_stack", "slab_unreclaimable"});
    memory.peak_bytes = ReadBytes(path + "/memory.peak");
    memory.limit_bytes = ReadBytes(path + "/memory.max");
    if (const auto count = SumOfKeys(path + "/memory.events", {"oom_kill"}))
      kills[path] = static_cast<std::uint32_t>(*count);
  }

  if (memory.peak_bytes && memory.limit_bytes)
    job.reached_limit = *memory.peak_bytes >= 0.99 * *memory.limit_bytes;
  job.lost_cgroup = false;
  for (auto entry = job.kills.begin(); entry != job.kills.end();) {
    if (kills.contains(entry->first)) {
      ++entry;
      continue;
    }
    job.lost_cgroup = true;
    job.removed_kills += entry->second;
    entry = job.kills.erase(entry);
  }
  std::uint32_t sum = job.removed_kills;
  for (const auto& [cgroup, count] : kills) {
    const std::uint32_t before = std::exchange(job.kills[cgroup], count);
    if (explained_kills_ && count > before && !job.target.step_in)
      *explained_kills_ += count - before;
    sum += count;
  }
  if (!kills.empty() || job.lost_cgroup) memory.oom_kills = sum;
  return memory;
}

// Deals with kills that the node has counted and no job's cgroup shows. They were outside of any
// job, or in a cgroup that Slurm has removed. `readings` has one entry for each job.
void MemoryWatcher::ExplainKills(std::uint32_t unexplained, std::vector<JobMemory>& readings) {
  std::vector<std::pair<Job*, JobMemory*>> suspects;
  auto reading = readings.begin();
  for (auto& [path, job] : jobs_) {
    // On cgroup v1, a short step can also come and go between two reads.
    if (job.lost_cgroup || (job.target.is_v1 && job.reached_limit)) {
      if (job.target.step_in) reading->oom_kills_missed = true;
      if (!job.target.step_in) suspects.emplace_back(&job, &*reading);
    }
    ++reading;
  }
  for (const auto& [job, memory] : suspects) {
    if (suspects.size() == 1 && job->target.is_v1 && job->lost_cgroup && job->reached_limit &&
        !job->has_page_cache) {
      job->removed_kills += unexplained;
      memory->oom_kills = memory->oom_kills.value_or(0) + unexplained;
    } else {
      memory->oom_kills_missed = true;
    }
  }
}

}  // namespace rooflined
