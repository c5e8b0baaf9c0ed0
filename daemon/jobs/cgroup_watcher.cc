#include "daemon/jobs/cgroup_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "daemon/jobs/cgroup_names.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;
using State = JobCgroup::State;

// v1 has no event for the exit of a cgroup's last process.
constexpr Duration kRescan = 10s;
constexpr Duration kPoll = 200ms;
// Slurm fills in a new cpuset within milliseconds. On v1 it makes the freezer's folder first, and
// may run PAM and plugins before it makes the other.
constexpr Duration kCpusGrace = 250ms;
constexpr Duration kFolderGrace = 5s;
constexpr int kDeepestSlice = 4;

constexpr std::uint32_t kTreeEvents = IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF;
// No path is empty, so this names no job's group of watches.
const std::string kTree;

}  // namespace

CgroupWatcher::CgroupWatcher(CgroupPaths paths, std::string node_name)
    : paths_(std::move(paths)), node_name_(std::move(node_name)), health_{.root = paths_.cgroups} {}

Duration CgroupWatcher::patience() const {
  return expecting_ || !has_root_ || health_.watch_error != 0 ? kPoll : kRescan;
}

std::optional<std::vector<JobCgroup>> CgroupWatcher::Refresh(Instant now) {
  Inotify::Changes changes = inotify_.Take();
  const bool polling = !has_root_ || health_.watch_error != 0;
  const bool everything =
      changes.overflowed || !last_rescan_ || now - *last_rescan_ >= (polling ? kPoll : kRescan);
  if (!everything && changes.groups.empty() && !expecting_) return std::nullopt;

  std::set<std::string> stale = std::move(changes.directories);
  stale.merge(changes.groups);
  if (everything || stale.contains(kTree)) RescanTree(stale);
  expecting_ = false;
  for (auto& [path, folder] : folders_) {
    const auto awaits_identity = [&, &each = folder] {
      return LacksIdentity(each) && now - each.found < kRescan;
    };
    // Every hook comes through here, so the tries are spaced out ever more.
    const bool due = now - folder.read >= std::max(kPoll, folder.read - folder.found);
    if (everything || stale.contains(path) || (due && awaits_identity())) Read(path, folder, now);
    expecting_ = expecting_ || awaits_identity();
  }
  if (everything) last_rescan_ = now;
  if (const int error = inotify_.TakeError(); everything || error != 0) health_.watch_error = error;

  std::vector<JobCgroup> jobs = Merge(now);
  if (jobs == jobs_) return std::nullopt;
  return jobs_ = std::move(jobs);
}

void CgroupWatcher::RescanTree(std::set<std::string>& stale) {
  Found found;
  has_root_ = access(paths_.cgroups.c_str(), F_OK) == 0;
  health_.slurm_found = has_cpuset_tree_ = false;
  inotify_.Renew(kTree, kTreeEvents,
                 [&](const Inotify::Watch& watch) { Search(paths_.cgroups, 0, watch, found); });
  std::erase_if(folders_, [&](const auto& entry) {
    const bool gone = !found.contains(entry.first);
    if (gone) inotify_.Drop(entry.first);
    return gone;
  });
  for (auto& [path, folder] : found) {
    if (folders_.try_emplace(path, std::move(folder)).second) stale.insert(path);
  }
}

void CgroupWatcher::Search(const std::string& path, int depth, const Inotify::Watch& watch,
                           Found& found) {
  watch(path);
  for (const std::string& name : Subfolders(path)) {
    const std::string child = absl::StrCat(path, "/", name);
    if (IsSlurmTreeV2(name, node_name_)) {
      health_.slurm_found = true;
      watch(child);
      for (const std::string& each : Subfolders(child)) {
        if (auto job = JobOfFolder(each)) found[absl::StrCat(child, "/", each)].job.first = *job;
      }
    } else if (depth == 0 && (name == "cpuset" || name == "freezer")) {
      SearchV1(child, name == "cpuset", watch, found);
    } else if ((depth == 0 || absl::EndsWith(name, ".slice")) && depth < kDeepestSlice &&
               // Users may make cgroups there, and could pass one off as a job.
               name != "user.slice") {
      Search(child, depth + 1, watch, found);
    }
  }
}

void CgroupWatcher::SearchV1(const std::string& hierarchy, bool cpuset, const Inotify::Watch& watch,
                             Found& found) {
  const auto children = [&](const std::string& path) {
    watch(path);
    return Subfolders(path);
  };
  for (const std::string& tree : children(hierarchy)) {
    if (!IsSlurmTreeV1(tree, node_name_)) continue;
    health_.slurm_found = true;
    has_cpuset_tree_ = has_cpuset_tree_ || cpuset;
    for (const std::string& user : children(absl::StrCat(hierarchy, "/", tree))) {
      const std::optional<uid_t> uid = UidOfFolder(user);
      if (!uid) continue;
      const std::string path = absl::StrCat(hierarchy, "/", tree, "/", user);
      for (const std::string& name : children(path)) {
        if (const auto job = JobOfFolder(name)) {
          found[absl::StrCat(path, "/", name)] = {.job = {*job, uid}, .confines = cpuset};
        }
      }
    }
  }
}

bool CgroupWatcher::LacksIdentity(const Folder& folder) {
  const auto& [name, uid] = folder.job;
  return folder.content.populated && ((!uid && folder.processes.uid.value_or(0) == 0) ||
                                      (IsSluid(name) && !folder.processes.job_id));
}

void CgroupWatcher::Read(const std::string& path, Folder& folder, Instant now) {
  const JobFolder before = std::move(folder.content);
  folder.read = now;
  inotify_.Renew(path, kTreeEvents | IN_MODIFY,
                 [&](const Inotify::Watch& watch) { folder.content = ReadJobFolder(path, watch); });
  const bool is_new = folder.content.id != before.id || !before.populated;
  if (!folder.content.populated || !(is_new || LacksIdentity(folder))) return;

  const ProcessFacts known = std::exchange(folder.processes, AskProcesses(path, paths_.proc));
  if (is_new) {
    const Duration age = absl::ToChronoNanoseconds(absl::Now() - folder.content.created);
    folder.found = now;
    folder.created = now - std::max({age, folder.processes.age.value_or(0s), Duration{}});
  } else {
    if (known.job_id) folder.processes.job_id = known.job_id;
    folder.processes.uid = std::max(folder.processes.uid, known.uid);
  }
}

std::vector<JobCgroup> CgroupWatcher::Merge(Instant now) {
  std::map<JobName, std::vector<const Folder*>> by_job;
  for (const auto& [path, folder] : folders_) {
    if (folder.content.populated) by_job[folder.job].push_back(&folder);
  }
  std::erase_if(histories_, [&](const auto& entry) { return !by_job.contains(entry.first); });

  std::vector<JobCgroup> jobs;
  std::optional<bool> unconfined;
  for (const auto& [job, folders] : by_job) {
    const auto& [name, uid] = job;
    const ProcessFacts& processes = folders.front()->processes;
    JobCgroup cgroup{.job_id = IsSluid(name) ? processes.job_id.value_or(name) : name,
                     .sluid = IsSluid(name) ? name : "",
                     .uid = uid ? uid : processes.uid,
                     .uid_is_certain = uid.has_value(),
                     .created = now};
    std::set<CpuId> cpus;
    for (const Folder* folder : folders) {
      cgroup.folder_ids.push_back(folder->content.id);
      cgroup.created = std::min(cgroup.created, folder->created);
      cgroup.steps = std::max(cgroup.steps, folder->content.steps);
      cpus.insert(folder->content.cpus.begin(), folder->content.cpus.end());
    }
    cgroup.cpus.assign(cpus.begin(), cpus.end());
    cgroup.state = StateOf(folders, !cpus.empty(), histories_[job], now);
    if (cgroup.state == State::kRunning) unconfined = unconfined.value_or(false) || cpus.empty();
    jobs.push_back(std::move(cgroup));
  }
  health_.unconfined = unconfined.value_or(health_.unconfined);
  return jobs;
}

JobCgroup::State CgroupWatcher::StateOf(const std::vector<const Folder*>& folders, bool has_cpus,
                                        History& history, Instant now) {
  if (has_cpus) history = {.was_confined = true};
  if (std::ranges::any_of(folders, [](const Folder* each) { return each->content.suspended; })) {
    return State::kSuspended;
  }
  if (has_cpus) return State::kRunning;
  const bool has_folder = std::ranges::any_of(folders, &Folder::confines);
  if (history.was_confined && !has_folder) return State::kPassing;
  // Where the last job had no cpuset, this one will get none either.
  if (health_.unconfined && !history.was_confined) return State::kRunning;

  if (!history.without_cpus_since) history.without_cpus_since = now;
  const Duration grace = has_cpuset_tree_ && !has_folder ? kFolderGrace : kCpusGrace;
  if (now - *history.without_cpus_since >= grace) return State::kRunning;
  expecting_ = true;
  return State::kPassing;
}

}  // namespace rooflined
