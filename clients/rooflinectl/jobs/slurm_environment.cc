#include "clients/rooflinectl/jobs/slurm_environment.h"

#include <sys/wait.h>

#include <array>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "clients/rooflinectl/escaping.h"

namespace rooflined::ctl {
namespace {

// Even if every byte is replaced, all texts together fit in one request.
constexpr std::size_t kLongestText = 1800;

using Details = v1::JobDetails;

constexpr auto kTexts = std::to_array<std::pair<const char*, std::string* (Details::*)()>>({
    {"SLURM_CLUSTER_NAME", &Details::mutable_cluster},
    {"SLURM_JOB_USER", &Details::mutable_user},
    {"SLURM_JOB_ACCOUNT", &Details::mutable_account},
    {"SLURM_JOB_PARTITION", &Details::mutable_partition},
    {"SLURM_JOB_COMMENT", &Details::mutable_comment},
    {"SLURM_JOB_CONSTRAINTS", &Details::mutable_constraints},
    {"SLURMD_NODENAME", &Details::mutable_node_name},
    {"SLURM_JOB_SLUID", &Details::mutable_sluid},
    {"SLURM_JOB_NAME", &Details::mutable_name},
    {"SLURM_ARRAY_JOB_ID", &Details::mutable_array_job_id},
});

std::string Shortened(absl::string_view text) {
  return ValidUtf8(text.substr(0, kLongestText)) + (text.size() > kLongestText ? " (...)" : "");
}

std::string Text(const Environment& environment, const char* name) {
  return Shortened(absl::NullSafeStringView(environment(name)));
}

std::optional<std::uint32_t> Integer(const Environment& environment, const char* name) {
  std::uint32_t number = 0;
  return absl::SimpleAtoi(Text(environment, name), &number) ? std::optional(number) : std::nullopt;
}

template <class Request>
absl::StatusOr<Request> ReadIdentity(const Environment& environment) {
  Request request;
  request.set_job_id(Text(environment, "SLURM_JOB_ID"));
  absl::StripAsciiWhitespace(request.mutable_job_id());
  if (request.job_id().empty()) {
    return absl::FailedPreconditionError(
        "SLURM_JOB_ID is not set; this command is for Slurm's hooks");
  }
  if (const auto uid = Integer(environment, "SLURM_JOB_UID")) request.set_uid(*uid);

  Details& details = *request.mutable_details();
  for (const auto& [name, field] : kTexts) *(details.*field)() = Text(environment, name);
  details.set_node_list(Shortened(ReadNodeList(environment)));
  if (const auto task = Integer(environment, "SLURM_ARRAY_TASK_ID"))
    details.set_array_task_id(*task);
  if (const auto nodes = Integer(environment, "SLURM_JOB_NUM_NODES"))
    details.set_node_count(*nodes);
  if (const auto count = Integer(environment, "SLURM_JOB_RESTART_COUNT"))
    details.set_restart_count(*count);
  return request;
}

}  // namespace

std::string ReadNodeList(const Environment& environment) {
  const char* list = environment("SLURM_JOB_NODELIST");
  // Before 23.02, a node's hooks have only this name.
  return std::string(absl::NullSafeStringView(list ? list : environment("SLURM_NODELIST")));
}

absl::StatusOr<v1::BeginJobRequest> ReadPrologEnvironment(const Environment& environment) {
  return ReadIdentity<v1::BeginJobRequest>(environment);
}

absl::StatusOr<v1::EndJobRequest> ReadEpilogEnvironment(const Environment& environment) {
  auto request = ReadIdentity<v1::EndJobRequest>(environment);
  // It is a status as wait() gives it, so `exit 3` is 768.
  if (const auto status = Integer(environment, "SLURM_JOB_EXIT_CODE"); status && request.ok()) {
    request->set_exit_code(WEXITSTATUS(*status));
    request->set_exit_signal(WTERMSIG(*status));
  }
  return request;
}

void AddSizeOfOwnJob(const Environment& environment, v1::JobRecord& job) {
  const auto own = ReadPrologEnvironment(environment);
  if (!own.ok() || own->job_id() != job.job_id()) return;
  Details& details = *job.mutable_details();
  if (details.node_list().empty()) details.set_node_list(own->details().node_list());
  if (!details.has_node_count() && own->details().has_node_count())
    details.set_node_count(own->details().node_count());
}

}  // namespace rooflined::ctl
