#include "clients/rooflinectl/selftest/selftest.h"

#include <algorithm>
#include <future>
#include <thread>

#include <absl/strings/str_format.h>

#include "clients/rooflinectl/selftest/checks.h"
#include "clients/rooflinectl/selftest/surroundings.h"
#include "daemon/host/cpu_list.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

using namespace std::chrono_literals;

// Each ends a little before a sweep, of which callers can force one a second.
constexpr Duration kFmaTime = 800ms;
constexpr Duration kStreamTime = 2800ms;
constexpr Duration kListeningTime = 1s;
constexpr int kMostSnapshotsAfterwards = 6;

void DescribeSystem(Host& host, const Machine& machine, v1::SelftestReport& report) {
  report.set_version(ROOFLINED_VERSION);
  report.set_kernel_release(ReadSetting(host, "/proc/sys/kernel/osrelease"));
  for (const Socket& socket : machine.sockets) {
    const CpuId cpu = socket.cpus.front();
    for (const std::uint32_t number :
         {0x0U, 0x1U, 0x6U, 0xAU, 0x8000'0000U, 0x8000'0001U, 0x8000'0007U, 0x8000'0008U,
          0x8000'001AU, 0x8000'001EU, 0x8000'0022U}) {
      const CpuidLeaf leaf = ExtendedLeaf(host, machine.processor, cpu, number);
      if (leaf.second_hand) continue;
      report.add_cpuid(
          absl::StrFormat("CPU %d: 0x%08x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x",
                          Number(cpu), number, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx));
    }
  }
}

bool IsThisMachine(const v1::Node& node, const Machine& machine) {
  return node.model() == machine.processor.name &&
         std::ranges::equal(node.sockets(), machine.sockets,
                            [](const v1::Socket& a, const Socket& b) {
                              return a.cpus() == FormatCpuList(b.cpus);
                            });
}

void NoteIfBusy(double other_cpus, v1::SelftestReport& report) {
  // One stray process counts, and the daemon's own sweeps do not.
  constexpr double kMostOtherCpus = 0.5;
  if (report.busy() || other_cpus <= kMostOtherCpus) return;
  report.set_busy(true);
  report.add_notes(absl::StrFormat(
      "The node is busy: other work ran on %.1f CPUs. It adds to the counts and lowers the speeds.",
      other_cpus));
}

// Snapshots go on at an even pace throughout, which keeps the Data Fabric's turns equal.
absl::StatusOr<Trial> RunTrial(Host& host, Workload& workload, const Kernel& kernel,
                               const SnapshotSource& next_snapshot, const v1::Snapshot& before) {
  Instant ended;
  auto work = std::async(std::launch::async, [&] {
    auto done = workload.Run(kernel, kernel.flops > 0 ? kFmaTime : kStreamTime);
    ended = host.Now();
    return done;
  });
  Trial trial{.kernel = kernel,
              .before = before,
              .after = before,
              .memory_is_local = workload.memory_is_local()};
  v1::Snapshot during = before;
  for (int afterwards = 0; afterwards < kMostSnapshotsAfterwards;) {
    auto snapshot = next_snapshot();
    if (!snapshot.ok()) return snapshot.status();
    trial.after = *std::move(snapshot);

    const bool over = work.wait_for(0s) == std::future_status::ready;
    // The margin is for the answer's way here.
    if (over && host.Now() - FromSeconds(trial.after.age_seconds()) > ended + 20ms) {
      if (HasCaughtUp(kernel, during, trial.after)) break;
    } else {
      during = trial.after;
    }
    afterwards += over ? 1 : 0;
  }
  trial.done = work.get();
  return trial;
}

absl::Status RunKernels(Host& host, const Machine& machine, const SnapshotSource& next_snapshot,
                        v1::SelftestReport& report) {
  std::size_t cores = 0;
  for (const Socket& socket : machine.sockets) cores += socket.cores.size();
  OtherWork other_work(host, machine);
  std::this_thread::sleep_for(kListeningTime);
  NoteIfBusy(other_work.Take(), report);

  auto workload = Workload::Create(host, machine);
  if (!workload.ok()) return workload.status();
  if (workload->cores() < cores) {
    report.add_notes(
        absl::StrFormat("This process may use only %d of the %d cores.", workload->cores(), cores));
  }

  if (!workload->memory_is_local()) {
    report.add_notes(
        "The streams' memory is not all on their own sockets. Free the page cache, and check that "
        "memory is not interleaved across sockets (NPS0, numactl).");
  }

  // The FMA kernels come first, so the traffic of setting up has been counted before a stream runs.
  auto snapshot = next_snapshot();
  for (const Kernel& kernel : KernelsOfThisCpu()) {
    ROOFLINED_RETURN_IF_ERROR(snapshot.status());
    const auto trial = RunTrial(host, *workload, kernel, next_snapshot, *snapshot);
    if (!trial.ok()) return trial.status();
    NoteIfBusy(other_work.Take(), report);
    AddChecks(*trial, report);
    snapshot = trial->after;
  }
  Conclude(/*ran_at_full_speed=*/workload->cores() == cores && workload->memory_is_local(), report);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::SelftestReport> Selftest(Host& host, const v1::Node& node,
                                            const SnapshotSource& next_snapshot) {
  const auto machine = DiscoverMachine(host);
  if (!machine.ok()) return machine.status();
  v1::SelftestReport report;
  *report.mutable_node() = node;
  DescribeSystem(host, *machine, report);

  if (node.simulated() || !IsThisMachine(node, *machine)) {
    report.set_verdict(v1::SELFTEST_VERDICT_UNPROVED);
    report.set_summary(absl::StrFormat(
        "NOT PROVED: the daemon counts %s, which no work on this machine reaches, so nothing was "
        "proved. Run selftest beside a rooflined that counts this machine.",
        node.simulated() ? "simulated hardware" : "other hardware, as under --root"));
    return report;
  }
  report.set_busy(false);
  ROOFLINED_RETURN_IF_ERROR(RunKernels(host, *machine, next_snapshot, report));
  return report;
}

}  // namespace rooflined::ctl
