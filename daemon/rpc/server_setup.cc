#include "daemon/rpc/server_setup.h"

#include <mutex>

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

namespace rooflined {
namespace {

constexpr int kMaxRequestBytes = 64 * 1024;
constexpr int kMaxCallsPerConnection = 64;

}  // namespace

void PrepareGrpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Never undone, or gRPC would shut down and start again with each idle spell.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
}

std::unique_ptr<grpc::Server> StartServer(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  for (const char* service :
       {"rooflined.v1.NodeService", "rooflined.v1.JobService", "rooflined.v1.SessionService"}) {
    if (server) server->GetHealthCheckService()->SetServingStatus(service, true);
  }
  return server;
}

}  // namespace rooflined
