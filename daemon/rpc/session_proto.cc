#include "daemon/rpc/session_proto.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "daemon/events/generations.h"
#include "daemon/events/named_events.h"
#include "daemon/host/cpu_list.h"
#include "daemon/sessions/limits.h"
#include "daemon/store/timestamp.h"

namespace rooflined {
namespace {

constexpr EnumArray<Unit, v1::CounterUnit> kUnits{
    {v1::COUNTER_UNIT_CORE, v1::COUNTER_UNIT_UNSPECIFIED, v1::COUNTER_UNIT_UMC,
     v1::COUNTER_UNIT_DATA_FABRIC, v1::COUNTER_UNIT_UMC, v1::COUNTER_UNIT_L3,
     v1::COUNTER_UNIT_ENERGY}};

absl::StatusOr<Countable> FromProto(Microarchitecture microarchitecture,
                                    const v1::EventFields& fields) {
  const auto* known = std::ranges::find(kUnits.values, fields.unit());
  if (known == kUnits.values.end() || *known == v1::COUNTER_UNIT_UNSPECIFIED) {
    return absl::InvalidArgumentError("it has no unit; set one, such as COUNTER_UNIT_CORE");
  }
  const auto unit = static_cast<Unit>(known - kUnits.values.begin());
  return FromFields(microarchitecture,
                    {.unit = unit == Unit::kUmc && kXeon.Has(microarchitecture) ? Unit::kImc : unit,
                     .code = fields.event(),
                     .mask = fields.umask(),
                     .edge = fields.edge(),
                     .invert = fields.inv(),
                     .threshold = fields.cmask(),
                     .user = !fields.exclude_user(),
                     .kernel = !fields.exclude_kernel()});
}

absl::StatusOr<Countable> FindNamed(const std::vector<NamedEvent>& named, const std::string& name) {
  for (const NamedEvent& event : named) {
    if (absl::EqualsIgnoreCase(event.countable.name, name)) return event.countable;
  }
  return absl::InvalidArgumentError("this CPU has none of that name; ListEvents gives the names");
}

v1::Figure FigureOf(const Count& from, const Count& to, double turn_seconds, bool whole) {
  v1::Figure figure;
  const double counted = to.counted_seconds - from.counted_seconds;
  const bool lost = to.gaps > from.gaps;
  if (lost) figure.set_reason(to.reason);
  if (counted <= 0) {
    figure.set_coverage(0);
    if (!lost) figure.set_reason("the time was too short for a count");
    return figure;
  }
  figure.set_value(whole ? std::round(to.amount) - std::round(from.amount)
                         : to.amount - from.amount);
  figure.set_counted_seconds(counted);
  figure.set_coverage(lost ? std::min(1.0, counted / turn_seconds) : 1);
  figure.set_method(to.scalings > from.scalings ? v1::METHOD_SCALED : v1::METHOD_EXACT);
  return figure;
}

template <class Message>
Message Describe(const Grant& grant) {
  const Terms& terms = grant.terms();
  Message out;
  out.set_id(grant.id());
  out.set_uid(terms.caller.uid);
  out.set_job_id(terms.scope.job_id);
  out.set_cpus(FormatCpuList(terms.scope.cpus));
  for (const SocketId socket : terms.scope.sockets) out.add_sockets(Number(socket));
  *out.mutable_start_time() = ToTimestamp(terms.start);
  if (terms.lease) out.set_lease_seconds(ToSeconds(*terms.lease));
  return out;
}

}  // namespace

absl::StatusOr<std::vector<Countable>> FromProto(
    Microarchitecture microarchitecture,
    const google::protobuf::RepeatedPtrField<v1::Event>& events) {
  if (std::cmp_greater(events.size(), limits::kEvents)) {
    return absl::InvalidArgumentError(
        absl::StrCat("there are ", events.size(), " events; give at most ", limits::kEvents));
  }
  const std::vector<NamedEvent> named = NamedEventsOf(microarchitecture);
  std::vector<Countable> countables;
  for (const v1::Event& event : events) {
    // It comes back in messages, where gRPC has little room.
    const std::string label = absl::CHexEscape(event.name()).substr(0, 64);
    auto countable = event.has_fields() ? FromProto(microarchitecture, event.fields())
                                        : FindNamed(named, event.name());
    if (!countable.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "event ", label.empty() ? absl::StrCat(countables.size()) : absl::StrCat("'", label, "'"),
          ": ", countable.status().message()));
    }
    if (event.has_fields() && !label.empty()) countable->name = label;
    countables.push_back(*std::move(countable));
  }
  return countables;
}

absl::StatusOr<Turn> FromProto(const v1::Turn& turn, std::size_t events) {
  const std::set<std::size_t> chosen(turn.events().begin(), turn.events().end());
  if (!chosen.empty() && *chosen.rbegin() < events) return Turn(chosen.begin(), chosen.end());
  return absl::InvalidArgumentError(
      absl::StrCat("a turn needs at least one event, each by its place from 0 to ", events - 1));
}

Wish FromProto(const v1::Scope& scope) {
  Wish wish{.cpus = scope.cpus(), .job_id = scope.job_id()};
  for (const std::uint32_t socket : std::set(scope.sockets().begin(), scope.sockets().end())) {
    wish.sockets.push_back(SocketId{socket});
  }
  return wish;
}

v1::ListEventsResponse ListEvents(Microarchitecture microarchitecture) {
  v1::ListEventsResponse response;
  response.set_microarchitecture(std::string(Name(microarchitecture)));
  for (const auto& [countable, description] : NamedEventsOf(microarchitecture)) {
    v1::NamedEvent& out = *response.add_events();
    out.set_name(countable.name);
    out.set_description(description);
    out.set_unit(kUnits[countable.unit]);
    out.set_always_on(countable.total.has_value());
    if (!countable.event) continue;
    out.mutable_fields()->set_unit(out.unit());
    out.mutable_fields()->set_event(countable.event->code);
    out.mutable_fields()->set_umask(countable.event->mask);
  }
  return response;
}

v1::Session ToSession(const Grant& grant) {
  auto session = Describe<v1::Session>(grant);
  for (const Countable& event : grant.session()->order().events) session.add_events(event.name);
  return session;
}

v1::Loan ToLoan(const Grant& grant) {
  auto loan = Describe<v1::Loan>(grant);
  loan.set_constraint(grant.terms().constraint);
  return loan;
}

v1::Reading ToReading(const Stretch& stretch, const Order& order, bool whole_joules) {
  v1::Reading reading;
  reading.set_start_seconds(stretch.from->seconds);
  reading.set_end_seconds(stretch.to->seconds);
  const Count none;
  const auto before = [&](const CountKey& key) -> const Count& {
    const auto found = stretch.from->places.find(key);
    return found != stretch.from->places.end() ? found->second : none;
  };
  for (const auto& [key, count] : stretch.to->places) {
    const double turn_seconds = count.turn_seconds - before({key.event, key.socket}).turn_seconds;
    if (turn_seconds <= 0) continue;
    v1::Count& out = *reading.add_counts();
    out.set_event(static_cast<std::uint32_t>(key.event));
    out.set_socket(Number(key.socket));
    if (key.channel) out.set_channel(Number(*key.channel));
    if (key.cpu) out.set_cpu(Number(*key.cpu));
    out.set_turn_seconds(turn_seconds);
    *out.mutable_figure() = FigureOf(before(key), count, turn_seconds,
                                     whole_joules && order.events[key.event].unit == Unit::kEnergy);
  }
  return reading;
}

}  // namespace rooflined
