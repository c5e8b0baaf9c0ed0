#pragma once

#include <sys/types.h>

#include <memory>

#include "daemon/host/file_descriptor.h"
#include "daemon/rpc/backend.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace rooflined {

// The gRPC server of one user. gRPC has no lasting way to tell a handler which connection a call
// came on, so each uid gets a server whose services know it. That also keeps one user's flood from
// using up another's threads.
class UserServer {
 public:
  UserServer(const Backend& backend, uid_t uid);
  UserServer(const UserServer&) = delete;
  UserServer& operator=(const UserServer&) = delete;
  // Cancels the calls in progress.
  ~UserServer();

  // `connection` must not block, and its peer must be this server's user.
  void Adopt(FileDescriptor connection);

 private:
  std::unique_ptr<grpc::Service> node_service_, job_service_, session_service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace rooflined
