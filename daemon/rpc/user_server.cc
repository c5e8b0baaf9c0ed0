#include "daemon/rpc/user_server.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server_posix.h>

#include "daemon/rpc/job_service.h"
#include "daemon/rpc/node_service.h"
#include "daemon/rpc/server_setup.h"
#include "daemon/rpc/session_service.h"

namespace rooflined {
namespace {

constexpr int kMaxThreadsPerUser = 64;

}  // namespace

UserServer::UserServer(const Backend& backend, uid_t uid)
    : node_service_(MakeNodeService(backend, uid)),
      job_service_(MakeJobService(backend, uid)),
      session_service_(MakeSessionService(backend, uid)) {
  PrepareGrpc();
  grpc::ServerBuilder builder;
  builder.RegisterService(node_service_.get());
  builder.RegisterService(job_service_.get());
  builder.RegisterService(session_service_.get());
  // Slurm's hooks call as many times at once as the node has jobs.
  if (!backend.job_settings.IsPrivileged(uid)) {
    builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreadsPerUser));
  }
  server_ = StartServer(builder);
}

UserServer::~UserServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now());
}

void UserServer::Adopt(FileDescriptor connection) {
  if (server_) grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

}  // namespace rooflined
