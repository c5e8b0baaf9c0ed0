#include "clients/rooflinectl/jobs/queries.h"

#include <iostream>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/jobs/list.h"
#include "clients/rooflinectl/jobs/report.h"
#include "clients/rooflinectl/output.h"

namespace rooflined::ctl {

absl::StatusOr<int> RunJob(const CommonOptions& common, const JobOptions& options) {
  const auto job = DaemonClient(common.socket).GetJob(options.job_id, options.run);
  if (!job.ok()) return job.status();
  std::cout << (common.json ? ToJson(*job) : FormatJob(*job));
  return 0;
}

absl::StatusOr<int> RunJobs(const CommonOptions& common, const JobsOptions& options) {
  const std::uint32_t limit =
      options.all ? UINT32_MAX : options.limit.value_or(common.json || options.csv ? 500 : 50);
  const DaemonClient daemon(common.socket);
  v1::ListJobsRequest request = options.request;
  v1::ListJobsResponse list;
  do {
    request.set_page_size(limit - list.jobs_size());
    auto page = daemon.ListJobs(request);
    if (!page.ok()) return page.status();
    for (v1::JobRecord& job : *page->mutable_jobs()) *list.add_jobs() = std::move(job);
    if (!page->warning().empty()) list.set_warning(page->warning());
    list.set_next_page_token(page->next_page_token());
    request.set_page_token(page->next_page_token());
  } while (!list.next_page_token().empty() && std::cmp_less(list.jobs_size(), limit));

  std::cout << (common.json   ? ToJson(list)
                : options.csv ? FormatJobCsv(list)
                              : FormatJobList(list))
            << std::flush;
  if (!std::cout) return absl::DataLossError("cannot write the list; is the disk full?");
  if (!list.next_page_token().empty()) {
    std::cerr << "rooflinectl: these are the latest " << limit
              << "; --limit N or --all gives more\n";
  }
  if (!list.warning().empty())
    return absl::UnavailableError("the list is incomplete: " + list.warning());
  return 0;
}

}  // namespace rooflined::ctl
