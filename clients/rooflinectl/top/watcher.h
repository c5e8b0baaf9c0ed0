#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/daemon_client.h"
#include "daemon/host/time.h"
#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// Follows a node, through restarts of its daemon.
class Watcher {
 public:
  Watcher(std::string socket, Duration period) : socket_(std::move(socket)), period_(period) {}

  // The rates of the next period, which it waits for. After a failure it begins anew.
  absl::StatusOr<v1::TopReport> Next();

 private:
  // By id and run.
  using Jobs = std::map<std::pair<std::string, std::uint32_t>, v1::JobRecord>;

  absl::Status Begin();
  absl::StatusOr<v1::TopReport> Advance();
  absl::StatusOr<Jobs> ListJobs() const;

  const std::string socket_;
  const Duration period_;
  std::optional<DaemonClient> daemon_;
  v1::Snapshot snapshot_;
  Jobs jobs_;
};

}  // namespace rooflined::ctl
