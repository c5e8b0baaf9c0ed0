#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "daemon/sessions/grant.h"
#include "daemon/sessions/session.h"
#include "rooflined/v1/session_service.pb.h"

// Between the messages of SessionService and the daemon's own types.
namespace rooflined {

absl::StatusOr<std::vector<Countable>> FromProto(
    Microarchitecture microarchitecture,
    const google::protobuf::RepeatedPtrField<v1::Event>& events);
// Sorted, and with no repeats.
absl::StatusOr<Turn> FromProto(const v1::Turn& turn, std::size_t events);
Wish FromProto(const v1::Scope& scope);

v1::ListEventsResponse ListEvents(Microarchitecture microarchitecture);
v1::Session ToSession(const Grant& grant);
v1::Loan ToLoan(const Grant& grant);
// Finer energy than whole joules is a side channel.
v1::Reading ToReading(const Stretch& stretch, const Order& order, bool whole_joules);

}  // namespace rooflined
