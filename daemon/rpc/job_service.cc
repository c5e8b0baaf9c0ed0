#include "daemon/rpc/job_service.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "daemon/host/system_error.h"
#include "daemon/jobs/accounting.h"
#include "daemon/jobs/cgroup_names.h"
#include "daemon/rpc/grpc_status.h"
#include "daemon/store/timestamp.h"
#include "rooflined/v1/job_service.grpc.pb.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestWaitForSweep = 3s;
// Left of the caller's deadline for the answer to reach it.
constexpr Duration kTimeToAnswer = 200ms;
constexpr std::uint32_t kUsualPage = 100;
constexpr std::uint32_t kLargestPage = 500;
// gRPC's clients refuse more than 4 MiB unless they are told otherwise.
constexpr std::size_t kMostPageBytes = 3 << 20;

template <class Request>
Hook HookOf(const Request& request) {
  Hook hook{.job_id = request.job_id(), .details = request.details()};
  hook.details.DiscardUnknownFields();
  if (request.has_uid()) hook.uid = request.uid();
  return hook;
}

absl::StatusOr<RunFilter> FilterOf(const v1::ListJobsRequest& request) {
  RunFilter filter;
  if (!request.job_id().empty()) {
    ROOFLINED_RETURN_IF_ERROR(CheckJobId(request.job_id(), /*or_sluid=*/true));
    filter.job_id = request.job_id();
  }
  if (request.has_uid()) filter.uid = request.uid();
  if (request.has_account()) filter.account = request.account();
  if (request.state() != v1::JOB_STATE_UNSPECIFIED) filter.state = request.state();
  if (request.has_started_since())
    filter.since = absl::ToUnixNanos(FromTimestamp(request.started_since()));
  if (request.has_started_before())
    filter.before = absl::ToUnixNanos(FromTimestamp(request.started_before()));
  if (RunKey last = 0; absl::SimpleAtoi(request.page_token(), &last)) {
    filter.before = std::min(filter.before, last);
  } else if (!request.page_token().empty()) {
    return absl::InvalidArgumentError(
        "page_token is not one of ours; pass next_page_token unchanged");
  }
  return filter;
}

class JobService final : public v1::JobService::Service {
 public:
  JobService(const Backend& backend, uid_t caller)
      : accounting_(backend.accounting),
        caller_(caller),
        privileged_(backend.job_settings.IsPrivileged(caller)) {}

  grpc::Status BeginJob(grpc::ServerContext* /*context*/, const v1::BeginJobRequest* request,
                        v1::BeginJobResponse* response) override {
    if (const absl::Status status = CheckHook(request->job_id()); !status.ok())
      return ToGrpc(status);
    const auto run = accounting_.Begin(HookOf(*request));
    if (run.ok()) response->set_run(*run);
    return ToGrpc(run.status());
  }

  grpc::Status EndJob(grpc::ServerContext* /*context*/, const v1::EndJobRequest* request,
                      v1::EndJobResponse* response) override {
    if (const absl::Status status = CheckHook(request->job_id()); !status.ok())
      return ToGrpc(status);
    Hook hook = HookOf(*request);
    if (request->has_exit_code()) hook.exit_code = request->exit_code();
    if (request->has_exit_signal()) hook.exit_signal = request->exit_signal();
    auto record = accounting_.End(hook);
    if (record.ok()) response->mutable_job()->Swap(&*record);
    return ToGrpc(record.status());
  }

  grpc::Status GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    if (const absl::Status status = CheckJobId(request->job_id(), /*or_sluid=*/true);
        !status.ok()) {
      return ToGrpc(status);
    }
    RunFilter filter{.job_id = request->job_id()};
    if (request->has_run()) filter.run = request->run();
    if (!privileged_) filter.uid = caller_;
    const Duration left = context->deadline() - std::chrono::system_clock::now();
    auto record = accounting_.Get(filter, std::min(left - kTimeToAnswer, kLongestWaitForSweep));
    if (absl::IsNotFound(record.status())) return NotFound(*request);
    if (record.ok() && request->without_timeline()) record->clear_timeline();
    if (record.ok()) response->mutable_job()->Swap(&*record);
    return ToGrpc(record.status());
  }

  grpc::Status ListJobs(grpc::ServerContext* /*context*/, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    auto filter = FilterOf(*request);
    if (!filter.ok()) return ToGrpc(filter.status());
    if (!privileged_ && filter->uid.value_or(caller_) != caller_) {
      return {grpc::StatusCode::PERMISSION_DENIED,
              "users see only their own jobs; ask as root or as the Slurm user"};
    }
    if (!privileged_) filter->uid = caller_;
    const std::uint32_t size =
        request->page_size() == 0 ? kUsualPage : std::min(request->page_size(), kLargestPage);

    absl::Status complete;
    auto records = accounting_.List(*filter, size + 1, complete);
    response->set_warning(std::string(complete.message()));
    std::size_t bytes = 0;
    for (auto record = records.rbegin(); record != records.rend(); ++record) {
      if (std::cmp_equal(response->jobs_size(), size) || bytes > kMostPageBytes) {
        response->set_next_page_token(absl::StrCat(std::prev(record)->first));
        break;
      }
      bytes += record->second.ByteSizeLong();
      *response->add_jobs() = std::move(record->second);
    }
    return grpc::Status::OK;
  }

 private:
  absl::Status CheckHook(const std::string& job_id) const {
    if (privileged_) return CheckJobId(job_id, /*or_sluid=*/false);
    return absl::PermissionDeniedError(
        absl::StrCat("uid ", caller_,
                     " may not begin or end jobs; run the hook as root, or set jobs.slurm_user"));
  }

  // It does not tell whether another user has such a job.
  grpc::Status NotFound(const v1::GetJobRequest& request) const {
    return {grpc::StatusCode::NOT_FOUND,
            absl::StrCat("this node has no record of ",
                         request.has_run() ? absl::StrCat("run ", request.run(), " of ") : "",
                         "job ", request.job_id(), privileged_ ? "" : " that is yours",
                         "; 'rooflinectl jobs' lists those that it has")};
  }

  Accounting& accounting_;
  const uid_t caller_;
  const bool privileged_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend, uid_t caller) {
  return std::make_unique<JobService>(backend, caller);
}

}  // namespace rooflined
