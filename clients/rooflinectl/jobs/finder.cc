#include "clients/rooflinectl/jobs/finder.h"

#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "clients/rooflinectl/analysis/assessment.h"
#include "clients/rooflinectl/cluster/archive.h"
#include "clients/rooflinectl/cluster/cluster_client.h"
#include "clients/rooflinectl/cluster/combine.h"
#include "clients/rooflinectl/cluster/roll_call.h"
#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/jobs/slurm_environment.h"
#include "daemon/app/values.h"

namespace rooflined::ctl {
namespace {

using Job = v1::JobRecord;

absl::Status OnlyInArchive(const std::string& id) {
  return absl::NotFoundError(absl::StrCat("only an archive knows the task ", id,
                                          "; give the task's own job id, which 'sacct -j ", id,
                                          " -o JobIDRaw' shows"));
}

absl::StatusOr<Job> AskNodes(const Config& config, const std::vector<std::string>& nodes,
                             Duration timeout, const v1::GetJobRequest& request) {
  if (IsArrayTask(request.job_id())) return OnlyInArchive(request.job_id());
  const auto cluster = ClusterClient::Make(config);
  if (!cluster.ok()) return cluster.status();
  const ClusterClient::Patience patience{ClusterClient::Clock::now() + timeout, timeout * 3 / 5};
  Job job = Combine(request.job_id(), cluster->GetJob(nodes, request, patience));
  if (!job.nodes().empty()) return job;
  return absl::UnavailableError(absl::StrCat("no node gave a record of job ", request.job_id(),
                                             ". ",
                                             Printable(absl::StrJoin(DescribeMissing(job), ". "))));
}

absl::StatusOr<Job> AskArchive(const std::string& folder, const v1::GetJobRequest& request) {
  return Archive(folder).Get(request.job_id(),
                             request.has_run() ? std::optional(request.run()) : std::nullopt);
}

// Those of the job that we run in, unless that is just this one.
std::vector<std::string> NodesOfOwnJob(const std::string& id) {
  if (id != absl::NullSafeStringView(std::getenv("SLURM_JOB_ID"))) return {};
  auto nodes = NodesOf(ReadNodeList(std::getenv)).value_or(std::vector<std::string>{});
  if (nodes.size() == 1 && std::getenv("SLURMD_NODENAME") != nullptr) nodes.clear();
  return nodes;
}

absl::StatusOr<Job> Fetch(const CommonOptions& common, const SourceOptions& source,
                          const v1::GetJobRequest& request) {
  if (source.archive) return AskArchive(*source.archive, request);
  // This node's own records need no settings, so a file that we cannot read is not yet an error.
  const auto config = ReadConfig(common);
  if (!source.nodes.empty())
    return config.ok() ? AskNodes(*config, source.nodes, source.timeout, request) : config.status();
  if (config.ok() && ClusterClient::IsConfigured(*config)) {
    const std::vector<std::string> nodes = NodesOfOwnJob(request.job_id());
    if (!nodes.empty()) return AskNodes(*config, nodes, source.timeout, request);
  }
  auto job = IsArrayTask(request.job_id()) ? OnlyInArchive(request.job_id())
                                           : DaemonClient(common.socket).GetJob(request);
  if (job.ok()) AddSizeOfOwnJob(std::getenv, *job);
  if (!absl::IsNotFound(job.status())) return job;
  if (!config.ok()) return config.status();
  return config->cluster.archive.empty() ? job : AskArchive(config->cluster.archive, request);
}

absl::StatusOr<v1::ListJobsResponse> ListOfDaemon(const CommonOptions& common,
                                                  v1::ListJobsRequest request) {
  if (IsArrayTask(request.job_id())) return OnlyInArchive(request.job_id());
  const DaemonClient daemon(common.socket);
  const std::uint32_t limit = request.page_size();
  v1::ListJobsResponse list;
  do {
    request.set_page_size(limit - list.jobs_size());
    auto page = daemon.ListJobs(request);
    if (!page.ok()) return page.status();
    for (Job& job : *page->mutable_jobs()) {
      Assess(job);
      *list.add_jobs() = std::move(job);
    }
    if (!page->warning().empty()) list.set_warning(page->warning());
    list.set_next_page_token(page->next_page_token());
    request.set_page_token(page->next_page_token());
  } while (!list.next_page_token().empty() && std::cmp_less(list.jobs_size(), limit));
  return list;
}

}  // namespace

absl::StatusOr<std::string> ParseAnyJobId(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return IsArrayTask(text) ? std::string(text) : ParseJobId(text);
}

absl::StatusOr<Job> FindJob(const CommonOptions& common, const SourceOptions& source,
                            const v1::GetJobRequest& request) {
  auto job = Fetch(common, source, request);
  if (job.ok()) Assess(*job);
  return job;
}

absl::StatusOr<v1::ListJobsResponse> FindJobs(const CommonOptions& common,
                                              const SourceOptions& source,
                                              const v1::ListJobsRequest& request) {
  if (source.archive) return Archive(*source.archive).List(request);
  auto list = ListOfDaemon(common, request);
  // A login node may run a daemon too, which has no jobs.
  const bool is_empty = list.ok() && list->jobs().empty() && list->warning().empty();
  if (!is_empty && !absl::IsNotFound(list.status())) return list;
  const auto config = ReadConfig(common);
  if (!config.ok()) return is_empty ? list : config.status();
  return config->cluster.archive.empty() ? list : Archive(config->cluster.archive).List(request);
}

}  // namespace rooflined::ctl
