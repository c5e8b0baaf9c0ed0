#include "clients/rooflinectl/top/watcher.h"

#include <algorithm>

#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/snapshots.h"
#include "clients/rooflinectl/status.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

constexpr std::uint32_t kLargestPage = 500;

v1::JobStatus StatusOf(const v1::JobRecord& before, const v1::JobRecord& after) {
  const double seconds = after.running_seconds() - before.running_seconds();
  const auto rate = [&](const v1::Figure& from, const v1::Figure& to) {
    v1::Figure growth = to;
    growth.set_value(to.value() - from.value());
    growth.set_counted_seconds(to.counted_seconds() - from.counted_seconds());
    // A total that has only now got a value may be of any earlier time.
    const bool comparable = to.has_value() && (from.has_value() || before.running_seconds() == 0);
    if (!comparable || !(seconds > 0 && growth.counted_seconds() > 0)) growth.clear_value();
    if (seconds > 0) growth.set_coverage(std::min(1.0, growth.counted_seconds() / seconds));
    return RateFigure(growth);
  };
  v1::JobStatus job;
  job.set_job_id(after.job_id());
  job.set_owner(OwnerOf(after));
  job.set_state(after.state());
  job.set_elapsed_seconds(after.elapsed_seconds());
  job.set_cores(after.cores());
  *job.mutable_active_cpus() = rate(before.cpu_active_seconds(), after.cpu_active_seconds());
  *job.mutable_flops_per_second() = rate(before.flops(), after.flops());
  *job.mutable_memory_combined_bytes_per_second() = rate(TrafficOf(before), TrafficOf(after));
  return job;
}

}  // namespace

absl::StatusOr<v1::TopReport> Watcher::Next() {
  const absl::Status begun = daemon_ ? absl::OkStatus() : Begin();
  auto report = begun.ok() ? Advance() : begun;
  // The old connection would wait longer and longer between its attempts.
  if (!report.ok()) daemon_.reset();
  return report;
}

absl::Status Watcher::Begin() {
  daemon_.emplace(socket_);
  auto snapshot = daemon_->GetSnapshot();
  if (!snapshot.ok()) return snapshot.status();
  auto jobs = ListJobs();
  if (!jobs.ok()) return jobs.status();
  snapshot_ = *std::move(snapshot);
  jobs_ = *std::move(jobs);
  return absl::OkStatus();
}

absl::StatusOr<v1::TopReport> Watcher::Advance() {
  auto snapshot = AwaitWindow(*daemon_, snapshot_, period_);
  if (!snapshot.ok()) return snapshot.status();
  auto jobs = ListJobs();
  const auto node = jobs.ok() ? daemon_->DescribeNode() : jobs.status();
  const auto loans = node.ok() ? daemon_->ListLoans() : node.status();
  const auto sessions = loans.ok() ? daemon_->ListSessions() : loans.status();
  if (!sessions.ok()) return sessions.status();

  v1::TopReport report;
  *report.mutable_status() = MakeStatusReport(node->node(), snapshot_, *snapshot);
  *report.mutable_status()->mutable_loans() = loans->loans();
  *report.mutable_sessions() = sessions->sessions();
  for (const auto& [key, job] : *jobs) *report.add_jobs() = StatusOf(jobs_[key], job);
  std::stable_sort(report.mutable_jobs()->begin(), report.mutable_jobs()->end(),
                   [](const v1::JobStatus& a, const v1::JobStatus& b) {
                     return a.flops_per_second().value() > b.flops_per_second().value();
                   });
  snapshot_ = *std::move(snapshot);
  jobs_ = *std::move(jobs);
  return report;
}

absl::StatusOr<Watcher::Jobs> Watcher::ListJobs() const {
  Jobs jobs;
  for (const v1::JobState state : {v1::JOB_STATE_RUNNING, v1::JOB_STATE_SUSPENDED}) {
    v1::ListJobsRequest request;
    request.set_state(state);
    request.set_page_size(kLargestPage);
    do {
      const auto page = daemon_->ListJobs(request);
      if (!page.ok()) return page.status();
      for (const v1::JobRecord& job : page->jobs()) jobs[{job.job_id(), job.run()}] = job;
      request.set_page_token(page->next_page_token());
    } while (!request.page_token().empty());
  }
  return jobs;
}

}  // namespace rooflined::ctl
