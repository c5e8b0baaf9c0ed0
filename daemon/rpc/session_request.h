#pragma once

#include <optional>

#include <absl/status/statusor.h>

#include "daemon/sessions/desk.h"
#include "rooflined/v1/session_service.pb.h"

// Checks what a caller asks of SessionService against the limits, the node and the caller's rights.
namespace rooflined {

struct SessionRequest {
  Terms terms;
  Order order;
  Turn turn;
  Duration duration;
  std::optional<Duration> period;
};

absl::StatusOr<SessionRequest> Examine(const v1::OpenSessionRequest& request, uid_t uid, Desk& desk,
                                       Sampler& sampler);
absl::StatusOr<Terms> Examine(const v1::BorrowRequest& request, uid_t uid, Desk& desk,
                              Sampler& sampler);

struct PlanRequest {
  // With only the events that the caller may have, and their places in the request.
  Order order;
  std::vector<std::size_t> places;
  absl::Status socket_wide;
};

absl::StatusOr<PlanRequest> Examine(const v1::PlanSessionRequest& request, uid_t uid, Desk& desk,
                                    Sampler& sampler);

}  // namespace rooflined
