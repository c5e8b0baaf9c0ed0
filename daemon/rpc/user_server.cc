#include "daemon/rpc/user_server.h"

#include <mutex>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_posix.h>

#include "daemon/rpc/job_service.h"
#include "daemon/rpc/node_service.h"
#include "daemon/rpc/session_service.h"

namespace rooflined {
namespace {

constexpr int kMaxThreadsPerUser = 64;
constexpr int kMaxRequestBytes = 64 * 1024;

}  // namespace

UserServer::UserServer(const Backend& backend, uid_t uid)
    : node_service_(MakeNodeService(backend, uid)),
      job_service_(MakeJobService(backend, uid)),
      session_service_(MakeSessionService(backend, uid)) {
  static std::once_flag once;
  std::call_once(once, [] {
    // Never undone, or gRPC would shut down and start again with each idle spell.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });

  grpc::ServerBuilder builder;
  builder.RegisterService(node_service_.get());
  builder.RegisterService(job_service_.get());
  builder.RegisterService(session_service_.get());
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxThreadsPerUser);
  // Slurm's hooks call as many times at once as the node has jobs.
  if (!backend.job_settings.IsPrivileged(uid)) {
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreadsPerUser));
  }
  server_ = builder.BuildAndStart();
  for (const char* service :
       {"rooflined.v1.NodeService", "rooflined.v1.JobService", "rooflined.v1.SessionService"}) {
    if (server_) server_->GetHealthCheckService()->SetServingStatus(service, true);
  }
}

UserServer::~UserServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
}

void UserServer::Adopt(FileDescriptor connection) {
  if (server_) grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

}  // namespace rooflined
