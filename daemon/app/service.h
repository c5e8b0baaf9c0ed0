#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/app/config.h"
#include "daemon/jobs/accounting.h"
#include "daemon/rpc/rpc_server.h"
#include "daemon/rpc/tcp_server.h"
#include "daemon/sessions/desk.h"

namespace rooflined {

// All parts of the daemon, wired together. It counts and serves from Start until it is destroyed.
class Service {
 public:
  Service(Host& host, const Machine& machine, Config config,
          const std::filesystem::path& run_directory);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  // Returns where it serves, in words.
  absl::StatusOr<std::string> Start();

  // Takes over what can change while it runs, and returns the keys of other changes. After an error
  // the old settings hold.
  absl::StatusOr<std::vector<std::string>> Reload(const Config& config);

  // Whether a sweep has finished since the last call. If none has, it asks for one.
  bool HasSwept();

 private:
  const Config started_with_;
  Sampler sampler_;
  Accounting accounting_;
  Desk desk_;
  std::unique_ptr<RpcServer> rpc_;
  std::unique_ptr<MetricsServer> metrics_;
  std::unique_ptr<TcpServer> tcp_;
  std::uint64_t last_sweep_ = 0;
};

}  // namespace rooflined
