#include "clients/rooflinectl/cluster/archive_hook.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <thread>

#include <absl/time/clock.h>

#include "clients/rooflinectl/analysis/assessment.h"
#include "clients/rooflinectl/cluster/archive.h"
#include "clients/rooflinectl/cluster/cluster_client.h"
#include "clients/rooflinectl/cluster/combine.h"
#include "clients/rooflinectl/cluster/hostlist.h"
#include "clients/rooflinectl/cluster/roll_call.h"
#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/jobs/slurm_environment.h"
#include "clients/rooflinectl/json.h"
#include "daemon/host/system_error.h"
#include "daemon/jobs/cgroup_names.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

using namespace std::chrono_literals;
using Clock = ClusterClient::Clock;

constexpr Clock::duration kPatience = 10s;
constexpr Clock::duration kPause = 250ms;
// A node that hangs must not keep the others from being asked again.
constexpr Clock::duration kFirstRound = 5s, kLaterRound = 2s;

// Slurm keeps the job's nodes from other jobs meanwhile, so a node that is down is not waited for.
bool MayStillClose(const Answer& answer) {
  const absl::Status& status = answer.record.status();
  if (status.ok()) return answer.record->state() != v1::JOB_STATE_FINISHED;
  // When many of a node's jobs end at once, it turns some of their hooks away.
  const bool busy = absl::IsUnavailable(status) || absl::IsResourceExhausted(status);
  return busy || absl::IsNotFound(status) || absl::IsDeadlineExceeded(status);
}

// EpilogSlurmctld usually runs before the nodes' own Epilogs.
std::vector<Answer> AwaitRecords(const ClusterClient& cluster,
                                 const std::vector<std::string>& nodes,
                                 const v1::EndJobRequest& job) {
  const Clock::time_point deadline = Clock::now() + kPatience;
  v1::GetJobRequest request;
  request.set_job_id(job.job_id());
  std::vector<Answer> answers = cluster.GetJob(nodes, request, {Clock::now() + kFirstRound});
  while (true) {
    RejectOtherRuns(answers, job.uid());
    std::vector<Answer*> open;
    std::vector<std::string> names;
    for (Answer& answer : answers) {
      if (!MayStillClose(answer)) continue;
      open.push_back(&answer);
      names.push_back(answer.node);
    }
    if (open.empty() || Clock::now() + 2 * kPause > deadline) return answers;
    std::this_thread::sleep_for(kPause);
    std::vector<Answer> again =
        cluster.GetJob(names, request, {std::min(deadline, Clock::now() + kLaterRound)});
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (again[i].record.ok()) *open[i] = std::move(again[i]);
    }
  }
}

void AddWhatSlurmKnows(const v1::EndJobRequest& ended, v1::JobRecord& job) {
  job.set_uid(ended.uid());
  job.mutable_details()->MergeFrom(ended.details());
  job.mutable_details()->clear_node_name();
  if (ended.has_exit_code()) job.set_exit_code(ended.exit_code());
  if (ended.has_exit_signal()) job.set_exit_signal(ended.exit_signal());
  if (!job.has_start_time()) *job.mutable_start_time() = ToTimestamp(absl::Now());
  if (!job.has_end_time()) *job.mutable_end_time() = ToTimestamp(absl::Now());
  job.set_state(v1::JOB_STATE_FINISHED);

  std::vector<std::string> open;
  for (const v1::JobRecord& node : job.nodes()) {
    if (node.state() != v1::JOB_STATE_FINISHED) open.push_back(NodeNameOf(node));
  }
  if (open.empty()) return;
  job.set_partial(true);
  job.add_notes("The record on " + FormatHostlist(open) +
                " was still open 10 s after the job's end, and is given as it was then.");
}

}  // namespace

absl::Status ArchiveJob(const CommonOptions& common, const std::optional<std::string>& folder) {
  auto ended = ReadEpilogEnvironment(std::getenv);
  if (!ended.ok()) return ended.status();
  ROOFLINED_RETURN_IF_ERROR(CheckJobId(ended->job_id(), /*or_sluid=*/false));
  const auto nodes = NodesOf(ReadNodeList(std::getenv));
  if (!ended->has_uid() || !nodes.ok()) {
    return absl::FailedPreconditionError(
        "SLURM_JOB_UID or SLURM_JOB_NODELIST is missing or wrong; this is for EpilogSlurmctld");
  }
  // It may already be that of the next run.
  ended->mutable_details()->clear_restart_count();

  const auto config = ReadConfig(common);
  if (!config.ok()) return config.status();
  if (folder.value_or(config->cluster.archive).empty())
    return absl::FailedPreconditionError("there is no archive; set cluster.archive");
  const auto cluster = ClusterClient::Make(*config);
  if (!cluster.ok()) return cluster.status();

  v1::JobRecord job = Combine(ended->job_id(), AwaitRecords(*cluster, *nodes, *ended));
  AddWhatSlurmKnows(*ended, job);
  Assess(job);
  if (common.json) std::cout << ToJson(job, /*one_line=*/true);
  return Archive(folder.value_or(config->cluster.archive)).Put(job);
}

}  // namespace rooflined::ctl
