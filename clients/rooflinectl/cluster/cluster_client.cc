#include "clients/rooflinectl/cluster/cluster_client.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "clients/rooflinectl/escaping.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"
#include "daemon/rpc/credential.h"
#include "rooflined/v1/job_service.grpc.pb.h"

namespace rooflined::ctl {
namespace {

constexpr rlim_t kMostCallsAtOnce = 1024;

// gRPC tells these apart only in its text, which has the node's address and so could not be shared.
constexpr auto kTroubles = std::to_array<std::pair<const char*, const char*>>({
    {"refused", "nothing listens on its port; check rooflined and grpc.listen_address there"},
    {"DNS", "its name does not resolve; check the name and cluster.address"},
    {"peer certificate", "its certificate is for another name; check cluster.server_name"},
    {"handshake",
     "its certificate is not trusted, or it speaks no TLS; check cluster.ca_certificate"},
    {"route", "there is no route to it; check that it is up"},
});

// UNAVAILABLE is left for what may pass soon.
absl::Status Explain(const grpc::Status& status) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kDeadlineExceeded) return {code, "it did not answer in time"};
  const auto says = [&](const char* sign) {
    return code == absl::StatusCode::kUnavailable &&
           absl::StrContains(status.error_message(), sign);
  };
  for (const auto& [sign, trouble] : kTroubles) {
    if (says(sign)) return absl::FailedPreconditionError(trouble);
  }
  if (says("Socket closed") || says("reset by peer"))
    return {code, "it hung up; it may have too many connections, so try again"};
  return {code, ValidUtf8(status.error_message())};
}

// A lookup and a connection each take descriptors.
std::size_t CallsAtOnce() {
  RaiseDescriptorLimit();
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 1, kMostCallsAtOnce);
}

}  // namespace

// The calls of one GetJob.
class ClusterClient::Round {
 public:
  Round(const ClusterClient& client, const v1::GetJobRequest& request, const Patience& patience)
      : client_(client), request_(request), patience_(patience) {
    // A proxy for the Internet is in many users' environments.
    arguments_.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments_.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    if (!client.settings_.server_name.empty())
      arguments_.SetSslTargetNameOverride(client.settings_.server_name);
  }

  std::size_t open_calls() const { return open_calls_; }

  void Ask(Answer& answer) {
    const Clock::time_point deadline =
        std::max(patience_.deadline, Clock::now() + patience_.least_each);
    const auto credential = deadline > Clock::now()
                                ? MakeCredential(client_.munge_socket_, answer.node)
                                : absl::DeadlineExceededError("there was no time to ask it");
    if (!credential.ok()) {
      answer.record = credential.status();
      return;
    }
    const std::string target = absl::StrCat(
        "dns:///", absl::StrReplaceAll(client_.settings_.address, {{"%n", answer.node}}), ":",
        *client_.settings_.port);
    // The queue owns it until Collect.
    auto* call = new Call{
        answer, v1::JobService::Stub(grpc::CreateCustomChannel(target, client_.tls_, arguments_))};
    call->context.set_deadline(deadline);
    call->context.AddMetadata(kCredentialKey, *credential);
    call->reader = call->stub.AsyncGetJob(&call->context, request_, &queue_);
    call->reader->Finish(&call->response, &call->status, call);
    ++open_calls_;
  }

  // Waits for one to end.
  void Collect() {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
    const std::unique_ptr<Call> call(static_cast<Call*>(tag));
    if (call->status.ok()) {
      call->answer.record = std::move(*call->response.mutable_job());
    } else {
      call->answer.record = Explain(call->status);
    }
    --open_calls_;
  }

 private:
  struct Call {
    Answer& answer;
    v1::JobService::Stub stub;
    grpc::ClientContext context{};
    std::unique_ptr<grpc::ClientAsyncResponseReader<v1::GetJobResponse>> reader;
    v1::GetJobResponse response{};
    grpc::Status status;
  };

  const ClusterClient& client_;
  const v1::GetJobRequest& request_;
  const Patience patience_;
  grpc::ChannelArguments arguments_;
  grpc::CompletionQueue queue_;
  std::size_t open_calls_ = 0;
};

bool ClusterClient::IsConfigured(const Config& config) {
  return config.cluster.port || config.tcp.listen_address;
}

absl::StatusOr<ClusterClient> ClusterClient::Make(const Config& config) {
  ClusterClient client;
  ClusterSettings& settings = client.settings_ = config.cluster;
  client.munge_socket_ = config.tcp.munge_socket;
  if (settings.ca_certificate.empty()) settings.ca_certificate = config.tcp.certificate;
  if (!IsConfigured(config) || settings.ca_certificate.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "other nodes can be asked only where gRPC over TCP is on; an operator can set cluster.port "
        "and cluster.ca_certificate in ",
        kDefaultConfigFile));
  }
  if (!settings.port) settings.port = config.tcp.listen_address->port;

  const auto roots = ReadWholeFile(settings.ca_certificate);
  if (!roots.ok()) return WithRemedy(roots.status(), "check cluster.ca_certificate");
  // With none, gRPC would trust the Internet's authorities.
  if (!absl::StrContains(*roots, "-----BEGIN CERTIFICATE-----")) {
    return absl::InvalidArgumentError(settings.ca_certificate +
                                      " holds no certificate in PEM; check cluster.ca_certificate");
  }
  // Otherwise it prints a line for each failed handshake.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  client.tls_ = grpc::SslCredentials({.pem_root_certs = *roots});
  return client;
}

std::vector<Answer> ClusterClient::GetJob(const std::vector<std::string>& nodes,
                                          const v1::GetJobRequest& request,
                                          const Patience& patience) const {
  std::vector<Answer> answers(nodes.size());
  const std::size_t at_once = CallsAtOnce();
  Round round(*this, request, patience);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    answers[i].node = nodes[i];
    if (round.open_calls() == at_once) round.Collect();
    round.Ask(answers[i]);
  }
  while (round.open_calls() > 0) round.Collect();
  return answers;
}

}  // namespace rooflined::ctl
