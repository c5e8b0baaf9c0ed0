#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/node.pb.h"

namespace grpc {
class Channel;
}

namespace rooflined::ctl {

// Calls to the daemon on this node. Where none runs, they fail with the code kNotFound.
class DaemonClient {
 public:
  explicit DaemonClient(std::string socket);

  absl::StatusOr<v1::Node> DescribeNode() const;
  absl::StatusOr<v1::Snapshot> GetSnapshot() const;

 private:
  absl::Status Explain(int grpc_code, const std::string& message) const;

  std::string socket_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace rooflined::ctl
