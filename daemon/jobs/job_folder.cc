#include "daemon/jobs/job_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "daemon/host/cpu_list.h"

namespace rooflined {
namespace {

// A job, a step and a task. Below that, a user may own the folders.
constexpr int kDeepest = 2;

std::string Text(const std::string& folder, absl::string_view file) {
  return ReadWholeFile(absl::StrCat(folder, "/", file)).value_or("");
}

bool IsPopulated(const std::string& path, const Inotify::Watch& watch, int depth) {
  watch(path);
  // The kernel tells of a change only while the file's inode is in memory, which a watch ensures.
  watch(path + "/cgroup.events");
  if (const auto events = ReadWholeFile(path + "/cgroup.events"); events.ok()) {
    return !absl::StrContains(*events, "populated 0");
  }
  const auto processes = ReadWholeFile(path + "/cgroup.procs");
  if (!processes.ok()) return access(path.c_str(), F_OK) == 0;
  if (!absl::StripAsciiWhitespace(*processes).empty()) return true;
  return depth < kDeepest &&
         std::ranges::any_of(
             Subfolders(path),
             [&](const std::string& name) {
               return IsPopulated(absl::StrCat(path, "/", name), watch, depth + 1);
             });
}

bool IsFrozen(const std::string& path, const Inotify::Watch& watch) {
  watch(path);
  // FREEZING or FROZEN.
  return absl::StartsWith(Text(path, "freezer.state"), "F") ||
         absl::StartsWith(Text(path, "cgroup.freeze"), "1") ||
         absl::StrContains(Text(path, "cgroup.events"), "frozen 1");
}

// Slurm leaves the job's own folder thawed, and freezes its steps. A user can also stop just one.
void ReadSteps(const std::string& path, const Inotify::Watch& watch, JobFolder& folder) {
  bool frozen = false;
  bool at_work = false;
  for (const std::string& name : Subfolders(path)) {
    if (!absl::StartsWith(name, "step_")) continue;
    const std::string step = absl::StrCat(path, "/", name);
    const bool lasting = name == "step_batch" || name == "step_extern";
    folder.steps =
        std::max(folder.steps, lasting ? store::v1::STEPS_LASTING : store::v1::STEPS_PASSING);
    if (IsFrozen(step, watch) || IsFrozen(step + "/user", watch)) {
      frozen = true;
    } else if (name != "step_extern" && !at_work) {
      at_work = IsPopulated(step, watch, 1);
    }
  }
  folder.suspended = (frozen && !at_work) || IsFrozen(path, watch);
}

}  // namespace

JobFolder ReadJobFolder(const std::string& path, const Inotify::Watch& watch) {
  watch(path);
  struct statx file{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME | STATX_CTIME, &file) != 0)
    return {};
  // cgroupfs keeps no birth times and does not reuse inode numbers. Other file systems do both.
  const bool born = (file.stx_mask & STATX_BTIME) != 0;
  const statx_timestamp time = born ? file.stx_btime : file.stx_ctime;
  JobFolder folder{.created = absl::FromUnixSeconds(time.tv_sec) + absl::Nanoseconds(time.tv_nsec)};
  // Each of v1's hierarchies numbers its own inodes.
  folder.id = file.stx_ino ^ (std::uint64_t{file.stx_dev_minor} << 40) ^
              (born ? absl::ToUnixNanos(folder.created) : 0);

  // Slurm sets the CPUs before it moves a process in, so they are read second.
  folder.populated = IsPopulated(path, watch, 0);
  folder.cpus = ParseCpuList(Text(path, "cpuset.cpus")).value_or(std::vector<CpuId>{});
  ReadSteps(path, watch, folder);
  return folder;
}

std::vector<std::string> Subfolders(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (entry->is_directory(error)) names.push_back(entry->path().filename());
  }
  return names;
}

}  // namespace rooflined
