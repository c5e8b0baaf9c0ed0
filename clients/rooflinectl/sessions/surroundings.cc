#include "clients/rooflinectl/sessions/surroundings.h"

#include <cstdlib>

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "clients/rooflinectl/escaping.h"
#include "daemon/host/affinity.h"
#include "daemon/host/host.h"

namespace rooflined::ctl {
namespace {

std::string Variable(const char* name) {
  return ValidUtf8(absl::NullSafeStringView(std::getenv(name)));
}

}  // namespace

// A batch script has a local id too, but no step.
Task TaskOfSrun() {
  const std::string local_id = Variable("SLURM_LOCALID");
  if (local_id.empty() || Variable("SLURM_STEP_ID").empty()) return Task::kNone;
  if (local_id != "0") return Task::kOther;
  return Variable("SLURM_STEP_NUM_TASKS") == "1" ? Task::kOnly : Task::kFirstOnNode;
}

std::string SlurmJobId() { return Variable("SLURM_JOB_ID"); }

v1::Scope ScopeOfCommand() {
  v1::Scope scope;
  if (TaskOfSrun() != Task::kNone) scope.set_job_id(SlurmJobId());
  if (scope.job_id().empty()) scope.set_cpus(FormatCpuList(OwnCpus()));
  return scope;
}

absl::StatusOr<std::string> ExpandPath(const std::string& pattern) {
  if (absl::StrContains(absl::StrReplaceAll(pattern, {{"%%", ""}}), "%j") && SlurmJobId().empty()) {
    return absl::InvalidArgumentError("--output has %j, and this is no Slurm job; leave it out");
  }
  return absl::StrReplaceAll(pattern, {{"%%", "%"}, {"%h", Hostname()}, {"%j", SlurmJobId()}});
}

}  // namespace rooflined::ctl
