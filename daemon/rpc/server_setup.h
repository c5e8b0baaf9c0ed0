#pragma once

#include <memory>

namespace grpc {
class Server;
class ServerBuilder;
}  // namespace grpc

// What the gRPC servers of both listeners have in common.
namespace rooflined {

// Before a builder is made.
void PrepareGrpc();

// Adds the limits on requests, and the health of our services. Null where it fails.
std::unique_ptr<grpc::Server> StartServer(grpc::ServerBuilder& builder);

}  // namespace rooflined
