#include "daemon/rpc/node_service.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "daemon/jobs/accounting.h"
#include "daemon/jobs/diagnosis.h"
#include "daemon/rpc/grpc_status.h"
#include "daemon/rpc/to_proto.h"
#include "rooflined/v1/node_service.grpc.pb.h"

namespace rooflined {
namespace {

using Clock = std::chrono::steady_clock;

// gRPC's synchronous API has no way to wait for a cancellation.
void SleepUnlessCancelled(const grpc::ServerContext& context, Clock::time_point until) {
  while (Clock::now() < until && !context.IsCancelled()) {
    std::this_thread::sleep_until(std::min(until, Clock::now() + std::chrono::milliseconds(250)));
  }
}

class NodeService final : public v1::NodeService::Service {
 public:
  NodeService(const Backend& backend, uid_t caller)
      : sampler_(backend.sampler), accounting_(backend.accounting), caller_(caller) {}

  grpc::Status DescribeNode(grpc::ServerContext* /*context*/,
                            const v1::DescribeNodeRequest* /*request*/,
                            v1::DescribeNodeResponse* response) override {
    const auto snapshot = sampler_.Latest();
    if (!snapshot) return ToGrpc(StoppingError());
    *response->mutable_node() = rooflined::DescribeNode(*snapshot);
    response->set_version(ROOFLINED_VERSION);
    response->set_caller_uid(caller_);
    *response->mutable_job_accounting() =
        Diagnose(accounting_.store_health(), accounting_.cgroup_health());
    return grpc::Status::OK;
  }

  grpc::Status GetSnapshot(grpc::ServerContext* /*context*/,
                           const v1::GetSnapshotRequest* /*request*/,
                           v1::GetSnapshotResponse* response) override {
    const auto snapshot = sampler_.Fresh();
    if (!snapshot) return ToGrpc(StoppingError());
    *response->mutable_snapshot() = ToProto(*snapshot, sampler_.AgeOf(*snapshot));
    return grpc::Status::OK;
  }

  grpc::Status StreamSnapshots(grpc::ServerContext* context,
                               const v1::StreamSnapshotsRequest* request,
                               grpc::ServerWriter<v1::StreamSnapshotsResponse>* writer) override {
    const double seconds = request->period_seconds();
    if (request->has_period_seconds() && !(seconds >= 1 && seconds <= 3600)) {
      return {grpc::StatusCode::INVALID_ARGUMENT,
              absl::StrCat("period_seconds is ", seconds,
                           "; give 1 to 3600, or leave it unset for ", "the daemon's interval")};
    }
    const absl::Cleanup uncount = [&] { --streams_; };
    if (++streams_ > kMaxStreamsPerUser) {
      return {grpc::StatusCode::RESOURCE_EXHAUSTED,
              absl::StrCat("user ", caller_, " has ", kMaxStreamsPerUser,
                           " streams open, which is the limit; close one")};
    }

    for (std::uint64_t sent = 0; !context->IsCancelled();) {
      const auto snapshot = sampler_.Fresh();
      if (!snapshot) return ToGrpc(StoppingError());
      const Duration age = sampler_.AgeOf(*snapshot);
      const Duration period =
          request->has_period_seconds() ? FromSeconds(seconds) : snapshot->interval;
      // A repeat means that sweeps are stalled or over, so ask again soon but not at once.
      Clock::time_point next = Clock::now() + std::chrono::milliseconds(50);
      if (snapshot->sequence > std::exchange(sent, snapshot->sequence)) {
        next = Clock::now() - age + period;
        v1::StreamSnapshotsResponse response;
        *response.mutable_snapshot() = ToProto(*snapshot, age);
        if (!writer->Write(response)) break;
      }
      SleepUnlessCancelled(*context, next);
    }
    return grpc::Status::CANCELLED;
  }

 private:
  Sampler& sampler_;
  Accounting& accounting_;
  const uid_t caller_;
  std::atomic<int> streams_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeNodeService(const Backend& backend, uid_t caller) {
  return std::make_unique<NodeService>(backend, caller);
}

}  // namespace rooflined
