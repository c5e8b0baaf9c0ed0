#include "daemon/jobs/processes.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "daemon/jobs/cgroup_names.h"
#include "daemon/jobs/job_folder.h"

namespace rooflined {
namespace {

std::vector<std::string> Words(absl::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

// The folders in procfs of the cgroup's first few processes.
std::vector<std::string> ProcessesIn(const std::string& cgroup, const std::string& proc) {
  std::vector<std::string> pids = Words(ReadWholeFile(cgroup + "/cgroup.procs").value_or(""));
  pids.resize(std::min<std::size_t>(pids.size(), 4));
  for (std::string& pid : pids) pid = absl::StrCat(proc, "/", pid);
  return pids;
}

std::optional<uid_t> RealUid(const std::string& process) {
  const std::string status = ReadWholeFile(process + "/status").value_or("");
  const std::size_t line = status.find("\nUid:");
  if (line == std::string::npos) return std::nullopt;
  const std::vector<std::string> words = Words(status.substr(line, 32));
  uid_t uid = 0;
  return words.size() > 1 && absl::SimpleAtoi(words[1], &uid) ? std::optional(uid) : std::nullopt;
}

std::optional<Duration> AgeOfStepDaemon(const std::string& process, const std::string& proc) {
  constexpr std::size_t kStartTime = 21;
  const std::vector<std::string> stat = Words(ReadWholeFile(process + "/stat").value_or(""));
  const std::vector<std::string> uptime = Words(ReadWholeFile(proc + "/uptime").value_or(""));
  double ticks = 0;
  double now = 0;
  if (stat.size() <= kStartTime || stat[1] != "(slurmstepd)" || RealUid(process) != 0U ||
      uptime.empty() || !absl::SimpleAtod(stat[kStartTime], &ticks) ||
      !absl::SimpleAtod(uptime[0], &now)) {
    return std::nullopt;
  }
  return FromSeconds(now - ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

void AskTasks(const std::string& user_folder, const std::string& proc, ProcessFacts& facts) {
  std::vector<std::string> folders = Subfolders(user_folder);
  folders.emplace_back(".");
  for (const std::string& name : folders) {
    if (facts.uid > 0U) return;
    for (const std::string& task : ProcessesIn(absl::StrCat(user_folder, "/", name), proc)) {
      if (const auto uid = RealUid(task); uid && facts.uid.value_or(0) == 0) facts.uid = uid;
    }
  }
}

}  // namespace

ProcessFacts AskProcesses(const std::string& job_folder, const std::string& proc) {
  ProcessFacts facts;
  const auto take_age = [&](const std::string& process) {
    facts.age = std::max(facts.age, AgeOfStepDaemon(process, proc));
  };
  // On v1, slurmstepd is in the job's folder or beside the tasks. On v2 it has a folder of its own.
  std::ranges::for_each(ProcessesIn(job_folder, proc), take_age);
  for (const std::string& name : Subfolders(job_folder)) {
    const std::string step = absl::StrCat(job_folder, "/", name);
    std::ranges::for_each(ProcessesIn(step, proc), take_age);
    for (const std::string& process : ProcessesIn(step + "/slurm", proc)) {
      take_age(process);
      if (!facts.job_id)
        facts.job_id = JobOfTitle(ReadWholeFile(process + "/cmdline").value_or(""));
    }
    // The extern step's own process is root's, whoever owns the job.
    if (name != "step_extern") AskTasks(step + "/user", proc, facts);
  }
  return facts;
}

}  // namespace rooflined
