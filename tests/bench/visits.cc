// What it costs a busy CPU to have 13 registers read: from another CPU, or by a thread that moves
// there. Each is a read of a perf event of the TSC, which interrupts just as the msr device does.
// Prints for each way the mean seconds that the job lost, that it lost in as long a time with no
// visit, and that the visit took.

#include <algorithm>
#include <atomic>
#include <iostream>
#include <optional>
#include <thread>

#include "daemon/counters/perf/group.h"
#include "daemon/host/affinity.h"
#include "daemon/host/linux_host.h"
#include "tests/bench/pauses.h"

namespace rooflined::test {
namespace {

constexpr int kRegisters = 13;
constexpr int kVisits = 1000;
constexpr std::chrono::microseconds kAftermath{200};

Clock::duration LostIn(const Pause& window, const std::vector<Pause>& pauses) {
  Clock::duration lost{};
  for (const Pause& pause : pauses) {
    lost += std::max(Clock::duration{},
                     std::min(pause.end, window.end) - std::max(pause.begin, window.begin));
  }
  return lost;
}

void Report(const std::vector<Pause>& visits, const std::vector<Pause>& pauses) {
  Clock::duration lost{};
  Clock::duration lost_anyway{};
  Clock::duration taken{};
  for (const Pause& visit : visits) {
    const Clock::duration length = visit.end - visit.begin;
    taken += length;
    // The job gets its CPU back a little after the visitor has.
    lost += LostIn({visit.begin, visit.end + kAftermath}, pauses);
    lost_anyway += LostIn({visit.begin - length - kAftermath, visit.begin}, pauses);
  }
  for (const auto sum : {lost, lost_anyway, taken}) std::cout << Seconds(sum) / kVisits << ' ';
  std::cout << '\n';
}

void Measure() {
  const std::vector<CpuId> cpus = OwnCpus();
  const auto host = MakeLinuxHost("/");
  const perf::Encoding tsc = perf::Pmu::Load(*host, "msr").value().Find("tsc").value();
  perf::Group group = perf::Group::Open(*host, cpus.at(1), {tsc}).value();

  std::atomic<bool> done = false;
  std::vector<Pause> pauses;
  std::thread job([&] {
    const PinnedThread pin(cpus[1]);
    pauses = Work([&] { return !done; });
  });
  const PinnedThread home(cpus[0]);
  const auto visit = [&](int reads, CpuId from) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    const auto begin = Clock::now();
    std::optional<PinnedThread> moved;
    if (from != cpus[0]) moved.emplace(from);
    for (int read = 0; read < reads; ++read) group.Read().value();
    moved.reset();
    return Pause{begin, Clock::now()};
  };
  std::array<std::vector<Pause>, 3> visits;
  for (int round = 0; round < kVisits; ++round) {
    visits[0].push_back(visit(1, cpus[0]));
    visits[1].push_back(visit(kRegisters, cpus[0]));
    visits[2].push_back(visit(kRegisters, cpus[1]));
  }
  done = true;
  job.join();
  for (const std::vector<Pause>& way : visits) Report(way, pauses);
}

}  // namespace
}  // namespace rooflined::test

int main() { rooflined::test::Measure(); }
