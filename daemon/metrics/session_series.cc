#include "daemon/metrics/session_series.h"

#include <algorithm>

#include "daemon/metrics/page.h"
#include "daemon/sessions/desk.h"

namespace rooflined {
namespace {

constexpr Metric kSessions{"sessions", "Measurements on demand that are going on."};
constexpr Metric kLoans{"loans", "Loans of counters to other tools."};
constexpr Metric kLentCpus{"lent_cpus", "CPUs whose core counters are lent."};
constexpr Metric kLentSockets{"lent_sockets", "Sockets whose memory and L3 counters are lent."};

}  // namespace

std::string RenderSessionSeries(Desk& desk) {
  const Desk::Grants grants = desk.InForce();
  const auto loans = std::ranges::count(grants, nullptr, &Grant::session);
  const Lent lent = desk.lent();
  Page page;
  page.Add(kSessions, {}, std::ssize(grants) - loans);
  page.Add(kLoans, {}, loans);
  page.Add(kLentCpus, {}, lent.cpus.size());
  page.Add(kLentSockets, {}, lent.sockets.size());
  return page.Text();
}

}  // namespace rooflined
