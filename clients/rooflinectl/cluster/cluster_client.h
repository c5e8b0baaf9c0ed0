#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/cluster/answer.h"
#include "daemon/app/config.h"
#include "rooflined/v1/job_service.pb.h"

namespace grpc {
class ChannelCredentials;
}

namespace rooflined::ctl {

// Calls to the daemons of many nodes at once, over TLS and with MUNGE credentials.
class ClusterClient {
 public:
  using Clock = std::chrono::system_clock;

  struct Patience {
    Clock::time_point deadline;
    // What a node gets even so, where there are too many to ask by then.
    Clock::duration least_each{};
  };

  static bool IsConfigured(const Config& config);
  static absl::StatusOr<ClusterClient> Make(const Config& config);

  // One answer for each node, in their order.
  std::vector<Answer> GetJob(const std::vector<std::string>& nodes,
                             const v1::GetJobRequest& request, const Patience& patience) const;

 private:
  class Round;

  ClusterSettings settings_;
  std::string munge_socket_;
  std::shared_ptr<grpc::ChannelCredentials> tls_;
};

}  // namespace rooflined::ctl
