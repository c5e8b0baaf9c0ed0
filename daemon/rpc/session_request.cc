#include "daemon/rpc/session_request.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "daemon/host/system_error.h"
#include "daemon/rpc/session_proto.h"
#include "daemon/sessions/limits.h"

namespace rooflined {
namespace {

// The handler ends a session on time. This is for one that a stalled client holds up.
constexpr Duration kOvertime = std::chrono::seconds(5);

// Leaves `target` alone unless `given`.
template <class Target>
absl::Status TakeSeconds(absl::string_view field, bool given, double seconds, Duration least,
                         Duration most, Target& target) {
  if (!given) return absl::OkStatus();
  if (!(seconds >= ToSeconds(least) && seconds <= ToSeconds(most))) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, " is ", seconds, "; give ", ToSeconds(least), " to ", ToSeconds(most)));
  }
  target = FromSeconds(seconds);
  return absl::OkStatus();
}

// With the CPUs alone as its scope.
template <class Request>
absl::StatusOr<Terms> TermsOf(const Request& request, uid_t uid, Desk& desk,
                              const Machine& machine) {
  Terms terms{.caller = desk.Identify(uid), .lease = limits::kUsualLease};
  if constexpr (requires { request.lease_seconds(); }) {
    ROOFLINED_RETURN_IF_ERROR(TakeSeconds("lease_seconds", request.has_lease_seconds(),
                                          request.lease_seconds(), limits::kShortestLease,
                                          limits::kLongestLease, terms.lease));
  }
  auto scope = desk.Resolve(terms.caller, FromProto(request.scope()), machine);
  if (!scope.ok()) return scope.status();
  terms.scope = *std::move(scope);
  terms.start = absl::Now();
  return terms;
}

// It is known from the daemon's second sweep on.
std::optional<double> BaseHertz(Sampler& sampler, const std::vector<Countable>& events) {
  if (std::ranges::count(events, Quantity::kActiveSeconds, &Countable::total) == 0) return {};
  const auto known = sampler.Latest()->sockets.front().base_hertz;
  return known ? known : sampler.Fresh()->sockets.front().base_hertz;
}

}  // namespace

absl::StatusOr<SessionRequest> Examine(const v1::OpenSessionRequest& request, uid_t uid, Desk& desk,
                                       Sampler& sampler) {
  const auto snapshot = sampler.Latest();
  if (!snapshot) return StoppingError();
  const Machine& machine = *snapshot->machine;
  SessionRequest out{.duration = limits::kLongestSession};
  ROOFLINED_RETURN_IF_ERROR(TakeSeconds("duration_seconds", request.has_duration_seconds(),
                                        request.duration_seconds(), limits::kShortestSession,
                                        limits::kLongestSession, out.duration));
  ROOFLINED_RETURN_IF_ERROR(TakeSeconds("period_seconds", request.has_period_seconds(),
                                        request.period_seconds(), limits::kShortestSession,
                                        limits::kLongestSession, out.period));
  if (request.events().empty()) {
    return absl::InvalidArgumentError("there are no events; ListEvents gives some names");
  }
  const auto events = FromProto(machine.processor.microarchitecture, request.events());
  if (!events.ok()) return events.status();
  out.turn.resize(events->size());
  std::iota(out.turn.begin(), out.turn.end(), 0);
  if (request.has_turn()) {
    const auto turn = FromProto(request.turn(), events->size());
    if (!turn.ok()) return turn.status();
    out.turn = *turn;
  }

  auto terms = TermsOf(request, uid, desk, machine);
  if (!terms.ok()) return terms.status();
  out.terms = *std::move(terms);
  if (std::ranges::any_of(*events, &Countable::socket_wide)) {
    out.terms.scope = Widen(out.terms.scope, machine);
    ROOFLINED_RETURN_IF_ERROR(desk.CheckRights(out.terms.caller, out.terms.scope));
  }
  out.order = {*events, out.terms.scope.cpus, request.per_cpu(), BaseHertz(sampler, *events)};
  if (request.has_duration_seconds() && !request.has_lease_seconds()) {
    out.terms.lease = out.duration + kOvertime;
  }
  out.terms.last_moment = sampler.Now() + out.duration + kOvertime;
  return out;
}

absl::StatusOr<Terms> Examine(const v1::BorrowRequest& request, uid_t uid, Desk& desk,
                              Sampler& sampler) {
  const auto snapshot = sampler.Latest();
  if (!snapshot) return StoppingError();
  auto terms = TermsOf(request, uid, desk, *snapshot->machine);
  if (!terms.ok() || request.cores_only()) return terms;
  Scope wide = Widen(terms->scope, *snapshot->machine);
  if (desk.CheckRights(terms->caller, wide).ok()) terms->scope = std::move(wide);
  return terms;
}

absl::StatusOr<PlanRequest> Examine(const v1::PlanSessionRequest& request, uid_t uid, Desk& desk,
                                    Sampler& sampler) {
  const auto snapshot = sampler.Latest();
  if (!snapshot) return StoppingError();
  const Machine& machine = *snapshot->machine;
  const auto events = FromProto(machine.processor.microarchitecture, request.events());
  if (!events.ok()) return events.status();
  const auto terms = TermsOf(request, uid, desk, machine);
  if (!terms.ok()) return terms.status();

  PlanRequest out{.order = {.cpus = terms->scope.cpus},
                  .socket_wide = desk.CheckRights(terms->caller, Widen(terms->scope, machine))};
  for (std::size_t place = 0; place < events->size(); ++place) {
    if ((*events)[place].socket_wide() && !out.socket_wide.ok()) continue;
    out.order.events.push_back((*events)[place]);
    out.places.push_back(place);
  }
  return out;
}

}  // namespace rooflined
