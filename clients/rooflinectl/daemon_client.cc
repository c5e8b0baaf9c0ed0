#include "clients/rooflinectl/daemon_client.h"

#include <unistd.h>

#include <cerrno>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/channel.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "rooflined/v1/job_service.grpc.pb.h"
#include "rooflined/v1/node_service.grpc.pb.h"

namespace rooflined::ctl {
namespace {

// The daemon answers within 3 s even when its sweeps are stuck.
constexpr std::chrono::milliseconds kPatience{5000};

}  // namespace

DaemonClient::DaemonClient(std::string socket, std::optional<std::chrono::milliseconds> budget)
    : socket_(std::move(socket)), budget_(budget) {
  // The target is a URI.
  const std::string path = absl::StrReplaceAll(
      socket_, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}, {" ", "%20"}, {"//", "/"}});
  channel_ = grpc::CreateChannel("unix:" + path, grpc::InsecureChannelCredentials());
}

template <class Response, class Stub, class Method, class Request>
absl::StatusOr<Response> DaemonClient::Call(Method Stub::* method, const Request& request) const {
  grpc::ClientContext context;
  context.set_deadline(budget_ ? created_ + *budget_
                               : std::chrono::system_clock::now() + kPatience);
  Response response;
  const grpc::Status status = (Stub(channel_).*method)(&context, request, &response);
  if (status.ok()) return response;
  // Only an answer from the daemon itself comes while the connection stands.
  if (status.error_code() == grpc::UNAVAILABLE && channel_->GetState(false) == GRPC_CHANNEL_READY) {
    return absl::UnavailableError(status.error_message());
  }
  return Explain(status.error_code(), status.error_message());
}

absl::StatusOr<v1::DescribeNodeResponse> DaemonClient::DescribeNode() const {
  return Call<v1::DescribeNodeResponse>(&v1::NodeService::Stub::DescribeNode,
                                        v1::DescribeNodeRequest());
}

absl::StatusOr<v1::Snapshot> DaemonClient::GetSnapshot() const {
  const auto response =
      Call<v1::GetSnapshotResponse>(&v1::NodeService::Stub::GetSnapshot, v1::GetSnapshotRequest());
  if (!response.ok()) return response.status();
  return response->snapshot();
}

absl::StatusOr<v1::BeginJobResponse> DaemonClient::BeginJob(
    const v1::BeginJobRequest& request) const {
  return Call<v1::BeginJobResponse>(&v1::JobService::Stub::BeginJob, request);
}

absl::StatusOr<v1::JobRecord> DaemonClient::EndJob(const v1::EndJobRequest& request) const {
  const auto response = Call<v1::EndJobResponse>(&v1::JobService::Stub::EndJob, request);
  if (!response.ok()) return response.status();
  return response->job();
}

absl::StatusOr<v1::JobRecord> DaemonClient::GetJob(const std::string& job_id,
                                                   std::optional<std::uint32_t> run) const {
  v1::GetJobRequest request;
  request.set_job_id(job_id);
  if (run) request.set_run(*run);
  const auto response = Call<v1::GetJobResponse>(&v1::JobService::Stub::GetJob, request);
  if (!response.ok()) return response.status();
  return response->job();
}

absl::StatusOr<v1::ListJobsResponse> DaemonClient::ListJobs(
    const v1::ListJobsRequest& request) const {
  return Call<v1::ListJobsResponse>(&v1::JobService::Stub::ListJobs, request);
}

absl::Status DaemonClient::Explain(int grpc_code, const std::string& message) const {
  if (grpc_code == grpc::DEADLINE_EXCEEDED) {
    return absl::DeadlineExceededError(
        absl::StrCat("the daemon on ", socket_, " did not answer in ",
                     std::chrono::duration<double>(budget_.value_or(kPatience)).count(),
                     " s; look at its log, or restart it"));
  }
  if (grpc_code != grpc::UNAVAILABLE) return {static_cast<absl::StatusCode>(grpc_code), message};

  const int error = access(socket_.c_str(), W_OK) == 0 ? 0 : errno;
  if (error == EACCES) {
    return absl::PermissionDeniedError(absl::StrCat("this user may not reach ", socket_,
                                                    "; check the permissions of its directories"));
  }
  if (error != 0 || absl::StrContains(message, "refused")) {
    return absl::NotFoundError(
        absl::StrCat("no daemon listens on ", socket_,
                     "; start rooflined, or name its socket with --socket or ROOFLINED_SOCKET"));
  }
  return absl::UnavailableError(
      absl::StrCat("the daemon on ", socket_, " dropped the connection (", message,
                   "); it is stopping, or this user has too many connections to it"));
}

}  // namespace rooflined::ctl
