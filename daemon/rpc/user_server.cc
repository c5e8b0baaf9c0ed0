#include "daemon/rpc/user_server.h"

#include <mutex>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_posix.h>

#include "daemon/rpc/node_service.h"

namespace rooflined {
namespace {

constexpr int kMaxThreadsPerUser = 64;
constexpr int kMaxRequestBytes = 64 * 1024;

}  // namespace

UserServer::UserServer(Sampler& sampler, uid_t uid) : node_service_(MakeNodeService(sampler, uid)) {
  static std::once_flag once;
  std::call_once(once, [] {
    // Never undone, or gRPC would shut down and start again with each idle spell.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });

  grpc::ServerBuilder builder;
  builder.RegisterService(node_service_.get());
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxThreadsPerUser);
  // Root's calls come from Slurm's hooks, as many at once as the node has jobs.
  if (uid != 0) builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreadsPerUser));
  server_ = builder.BuildAndStart();
  if (server_) server_->GetHealthCheckService()->SetServingStatus("rooflined.v1.NodeService", true);
}

UserServer::~UserServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
}

void UserServer::Adopt(FileDescriptor connection) {
  if (server_) grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

}  // namespace rooflined
