#include "daemon/rpc/gate.h"

#include <absl/strings/str_cat.h>

#include "daemon/host/host.h"
#include "daemon/rpc/credential.h"
#include "daemon/rpc/grpc_status.h"
#include "daemon/rpc/job_service.h"
#include "daemon/rpc/node_service.h"
#include "daemon/rpc/session_service.h"
#include "rooflined/v1/job_service.grpc.pb.h"
#include "rooflined/v1/node_service.grpc.pb.h"
#include "rooflined/v1/session_service.grpc.pb.h"

namespace rooflined {
namespace {

// A user's services outlast their calls, because they remember the user's pace.
constexpr std::chrono::seconds kCallerIdleTime{10};

// The host's name may be set after our start.
std::vector<std::string> NamesOfNode(const JobSettings& settings) {
  if (!settings.node_name.empty()) return {settings.node_name};
  const std::string host = Hostname();
  return {host.substr(0, host.find('.')), host};
}

template <class Service, std::unique_ptr<grpc::Service> Gate::User::* kOfUser>
class Gated : public Service {
 public:
  explicit Gated(Gate& gate) : gate_(gate) {}

 protected:
  using Plain = Service;

  template <class Request, class Answer>
  grpc::Status Pass(grpc::Status (Service::*method)(grpc::ServerContext*, Request, Answer),
                    grpc::ServerContext* context, Request request, Answer answer) {
    const auto user = gate_.Admit(*context);
    if (!user.ok()) return ToGrpc(user.status());
    return (static_cast<Service&>(*((**user).*kOfUser)).*method)(context, request, answer);
  }

 private:
  Gate& gate_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define ROOFLINED_PASS(Method, Answer)                                                  \
  grpc::Status Method(grpc::ServerContext* context, const v1::Method##Request* request, \
                      Answer* answer) override {                                        \
    return Pass(&Plain::Method, context, request, answer);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define ROOFLINED_CALL(Method) ROOFLINED_PASS(Method, v1::Method##Response)
#define ROOFLINED_STREAM(Method) ROOFLINED_PASS(Method, grpc::ServerWriter<v1::Method##Response>)

struct GatedNodeService final : Gated<v1::NodeService::Service, &Gate::User::node> {
  using Gated::Gated;
  ROOFLINED_CALL(DescribeNode)
  ROOFLINED_CALL(GetSnapshot)
  ROOFLINED_STREAM(StreamSnapshots)
};

struct GatedJobService final : Gated<v1::JobService::Service, &Gate::User::job> {
  using Gated::Gated;
  ROOFLINED_CALL(BeginJob)
  ROOFLINED_CALL(EndJob)
  ROOFLINED_CALL(GetJob)
  ROOFLINED_CALL(ListJobs)
};

struct GatedSessionService final : Gated<v1::SessionService::Service, &Gate::User::session> {
  using Gated::Gated;
  ROOFLINED_CALL(ListEvents)
  ROOFLINED_CALL(PlanSession)
  ROOFLINED_STREAM(OpenSession)
  ROOFLINED_CALL(ReadSession)
  ROOFLINED_CALL(CloseSession)
  ROOFLINED_CALL(ListSessions)
  ROOFLINED_STREAM(Borrow)
  ROOFLINED_CALL(ReturnLoan)
  ROOFLINED_CALL(ListLoans)
  ROOFLINED_CALL(RenewLease)
};

}  // namespace

Gate::Gate(const Backend& backend, std::string munge_socket)
    : backend_(backend), munge_socket_(std::move(munge_socket)) {
  services_.push_back(std::make_unique<GatedNodeService>(*this));
  services_.push_back(std::make_unique<GatedJobService>(*this));
  services_.push_back(std::make_unique<GatedSessionService>(*this));
}

Gate::~Gate() = default;

absl::StatusOr<std::shared_ptr<const Gate::User>> Gate::Admit(const grpc::ServerContext& context) {
  const auto credential = context.client_metadata().find(kCredentialKey);
  if (credential == context.client_metadata().end()) {
    return absl::UnauthenticatedError(absl::StrCat(
        "a call over TCP needs a MUNGE credential; put one in the metadata as ", kCredentialKey));
  }
  const auto uid =
      CheckCredential(munge_socket_, {credential->second.data(), credential->second.size()},
                      NamesOfNode(backend_.job_settings));
  if (!uid.ok()) return uid.status();

  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const auto calls = [](const std::shared_ptr<User>& user) { return user.use_count() - 1; };
  std::erase_if(users_, [&](const auto& entry) {
    return calls(entry.second) == 0 && now - entry.second->last_call > kCallerIdleTime;
  });
  std::shared_ptr<User>& user = users_[*uid];
  if (!user) {
    user =
        std::make_shared<User>(User{MakeNodeService(backend_, *uid), MakeJobService(backend_, *uid),
                                    MakeSessionService(backend_, *uid)});
  }
  if (calls(user) >= kMaxCallsPerUser && !backend_.job_settings.IsPrivileged(*uid)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("user ", *uid, " has ", kMaxCallsPerUser,
                     " calls open over TCP, which is the limit; wait for one to end"));
  }
  user->last_call = now;
  return std::shared_ptr<const User>(user);
}

}  // namespace rooflined
