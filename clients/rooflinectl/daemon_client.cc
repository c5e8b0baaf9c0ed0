#include "clients/rooflinectl/daemon_client.h"

#include <unistd.h>

#include <cerrno>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "rooflined/v1/node_service.grpc.pb.h"

namespace rooflined::ctl {
namespace {

// The daemon answers within a second even when its sweeps are stuck.
constexpr std::chrono::seconds kPatience{5};

struct Call : grpc::ClientContext {
  Call() { set_deadline(std::chrono::system_clock::now() + kPatience); }
};

}  // namespace

DaemonClient::DaemonClient(std::string socket) : socket_(std::move(socket)) {
  // The target is a URI.
  const std::string path = absl::StrReplaceAll(
      socket_, {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}, {" ", "%20"}, {"//", "/"}});
  channel_ = grpc::CreateChannel("unix:" + path, grpc::InsecureChannelCredentials());
}

absl::StatusOr<v1::Node> DaemonClient::DescribeNode() const {
  Call call;
  v1::DescribeNodeResponse response;
  const grpc::Status status = v1::NodeService::Stub(channel_).DescribeNode(&call, {}, &response);
  if (!status.ok()) return Explain(status.error_code(), status.error_message());
  return response.node();
}

absl::StatusOr<v1::Snapshot> DaemonClient::GetSnapshot() const {
  Call call;
  v1::GetSnapshotResponse response;
  const grpc::Status status = v1::NodeService::Stub(channel_).GetSnapshot(&call, {}, &response);
  if (!status.ok()) return Explain(status.error_code(), status.error_message());
  return response.snapshot();
}

absl::Status DaemonClient::Explain(int grpc_code, const std::string& message) const {
  if (grpc_code == grpc::DEADLINE_EXCEEDED) {
    return absl::DeadlineExceededError(absl::StrCat("the daemon on ", socket_,
                                                    " did not answer in ", kPatience.count(),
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
