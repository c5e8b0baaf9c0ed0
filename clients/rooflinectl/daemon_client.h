#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "rooflined/v1/job_service.pb.h"
#include "rooflined/v1/node_service.pb.h"
#include "rooflined/v1/session_service.pb.h"

namespace grpc {
class Channel;
}

namespace rooflined::ctl {

// The daemon's answers to one call, which is cancelled when this is destroyed.
template <class Response>
class Stream {
 public:
  virtual ~Stream() = default;
  // For an answer that is due now.
  virtual absl::StatusOr<Response> Next() = 0;
};

// Calls to the daemon on this node. Where none runs, they fail with the code kNotFound.
class DaemonClient {
 public:
  // `budget` is for all calls together. Without one, each has 5 s.
  explicit DaemonClient(std::string socket,
                        std::optional<std::chrono::milliseconds> budget = std::nullopt);

  absl::StatusOr<v1::DescribeNodeResponse> DescribeNode() const;
  absl::StatusOr<v1::Snapshot> GetSnapshot() const;

  absl::StatusOr<v1::BeginJobResponse> BeginJob(const v1::BeginJobRequest& request) const;
  absl::StatusOr<v1::JobRecord> EndJob(const v1::EndJobRequest& request) const;
  absl::StatusOr<v1::JobRecord> GetJob(const v1::GetJobRequest& request) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request) const;

  absl::StatusOr<v1::ListEventsResponse> ListEvents() const;
  absl::StatusOr<v1::PlanSessionResponse> PlanSession(
      const google::protobuf::RepeatedPtrField<v1::Event>& events, const v1::Scope& scope) const;
  std::unique_ptr<Stream<v1::OpenSessionResponse>> OpenSession(
      const v1::OpenSessionRequest& request) const;
  absl::StatusOr<v1::ReadSessionResponse> ReadSession(const v1::ReadSessionRequest& request) const;
  absl::StatusOr<v1::SessionEnded> CloseSession(std::uint64_t id) const;
  absl::StatusOr<v1::ListSessionsResponse> ListSessions() const;
  std::unique_ptr<Stream<v1::BorrowResponse>> Borrow(const v1::BorrowRequest& request) const;
  absl::Status RenewLease(std::uint64_t id) const;
  absl::Status ReturnLoan(std::uint64_t id) const;
  absl::StatusOr<v1::ListLoansResponse> ListLoans() const;

 private:
  template <class Response>
  class Reader;

  template <class Response, class Stub, class Method, class Request>
  absl::StatusOr<Response> Call(Method Stub::* method, const Request& request) const;
  absl::Status Explain(int grpc_code, const std::string& message) const;

  std::string socket_;
  std::optional<std::chrono::milliseconds> budget_;
  std::chrono::system_clock::time_point created_ = std::chrono::system_clock::now();
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace rooflined::ctl
