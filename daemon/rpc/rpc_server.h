#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/rpc/backend.h"
#include "daemon/rpc/unix_listener.h"
#include "daemon/rpc/user_server.h"

namespace rooflined {

// Accepts gRPC connections on the Unix socket until it is destroyed, and hands each to the server
// of the user who made it.
class RpcServer {
 public:
  // Root and the Slurm user are exempt from both. A further connection is closed at once.
  static constexpr std::size_t kMaxConnectionsPerUser = 64;
  static constexpr std::size_t kMaxUsers = 256;

  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const std::string& path,
                                                          const Backend& backend);
  RpcServer(const RpcServer&) = delete;
  RpcServer& operator=(const RpcServer&) = delete;
  ~RpcServer();

 private:
  using Clock = std::chrono::steady_clock;

  struct User {
    std::unique_ptr<UserServer> server;
    // gRPC does not say when a connection ends, so we keep a duplicate of each and watch that.
    std::vector<FileDescriptor> connections;
    Clock::time_point last_active;
  };

  RpcServer(std::unique_ptr<UnixListener> listener, const Backend& backend);

  void Run();
  void Admit(UnixListener::Connection connection);

  const Backend backend_;
  std::unique_ptr<UnixListener> listener_;
  std::map<uid_t, User> users_;
  FileDescriptor stop_;
  std::thread thread_;
};

}  // namespace rooflined
