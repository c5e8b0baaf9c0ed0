#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/rpc/backend.h"

namespace grpc {
class ServerContext;
class Service;
}  // namespace grpc

namespace rooflined {

// The services of the TCP listener. Each call goes on to the services of the user whom its
// credential proves, which are the same as on the Unix socket.
class Gate {
 public:
  // Root and the Slurm user are exempt.
  static constexpr int kMaxCallsPerUser = 32;

  struct User {
    std::unique_ptr<grpc::Service> node, job, session;
    std::chrono::steady_clock::time_point last_call;
  };

  Gate(const Backend& backend, std::string munge_socket);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  const std::vector<std::unique_ptr<grpc::Service>>& services() const { return services_; }

  // The call counts against its user for as long as the result is kept.
  absl::StatusOr<std::shared_ptr<const User>> Admit(const grpc::ServerContext& context);

 private:
  const Backend backend_;
  const std::string munge_socket_;
  std::vector<std::unique_ptr<grpc::Service>> services_;

  std::mutex mutex_;
  std::map<uid_t, std::shared_ptr<User>> users_;
};

}  // namespace rooflined
