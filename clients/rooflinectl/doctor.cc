#include "clients/rooflinectl/doctor.h"

#include <pwd.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "clients/rooflinectl/dry_run_host.h"
#include "daemon/counters/msr/msr_route.h"
#include "daemon/machine/kernel_settings.h"
#include "daemon/rpc/to_proto.h"
#include "daemon/sampling/sweeper.h"

namespace rooflined::ctl {
namespace {

void AddFinding(std::uint32_t socket, const v1::SourceState& state, v1::DoctorReport& report) {
  auto& findings = *report.mutable_sources();
  // The details differ in the CPU that they name, and the first stands for all.
  const auto same = std::ranges::find_if(findings, [&](const v1::SourceFinding& finding) {
    return finding.source() == state.source() && finding.access() == state.access() &&
           finding.up() == state.up() && finding.fault().cause() == state.fault().cause();
  });
  if (same != findings.end()) {
    same->add_sockets(socket);
    return;
  }
  v1::SourceFinding& finding = *findings.Add();
  finding.set_source(state.source());
  finding.add_sockets(socket);
  finding.set_access(state.access());
  finding.set_up(state.up());
  if (state.has_fault()) *finding.mutable_fault() = state.fault();
}

std::string MsrWriteNote(Host& host, bool simulated) {
  std::string note =
      "The MSR route writes registers through /dev/cpu/N/msr. For that the kernel logs \"Write to "
      "unrecognized MSR\", at most every 30 s, and sets its taint flag S (4) until the next boot. "
      "Neither means damage, but a vendor's support may ask about the taint. The boot option "
      "msr.allow_writes=on silences the warning; the taint stays.";
  if (simulated) return note + " The simulator writes no real register.";
  return absl::StrCat(note, " This kernel ",
                      KernelIsTaintedOutOfSpec(host) ? "has" : "does not have", " that taint now.");
}

v1::DoctorReport Diagnose(Host& host, const v1::Node& node, const v1::Snapshot& snapshot) {
  v1::DoctorReport report;
  *report.mutable_node() = node;
  const int sources = snapshot.sockets().empty() ? 0 : snapshot.sockets(0).sources_size();
  for (int source = 0; source < sources; ++source) {
    for (const v1::SocketSnapshot& socket : snapshot.sockets()) {
      AddFinding(socket.socket(), socket.sources(source), report);
    }
  }
  report.set_healthy(std::ranges::none_of(report.sources(), [](const v1::SourceFinding& finding) {
    // A loan is no defect, and a health check should not drain the node for one.
    return finding.has_fault() && finding.fault().cause() != "lent" &&
           (finding.source() == "flops" || finding.source() == "memory");
  }));
  for (const std::string& warning : node.warnings()) report.add_notes(warning + ".");
  // The daemon does not look up names, because a directory server could hold up its sweeps.
  const auto lock = host.OwnerOf(kLikwidLock);
  if (const passwd* owner = lock.ok() && *lock != 0 ? getpwuid(*lock) : nullptr) {
    report.add_notes(
        absl::StrCat("The owner of ", kLikwidLock, ": uid ", *lock, " is ", owner->pw_name, "."));
  }
  const bool uses_msrs =
      std::ranges::count(report.sources(), "msr", &v1::SourceFinding::access) > 0;
  report.add_notes(uses_msrs
                       ? MsrWriteNote(host, node.simulated())
                       : "The perf route writes no MSR itself, so it does not taint the kernel "
                         "or cause its warning \"Write to unrecognized MSR\".");
  return report;
}

}  // namespace

v1::DoctorReport DiagnoseDaemon(Host& host, const v1::Node& node, const v1::Snapshot& snapshot) {
  v1::DoctorReport report = Diagnose(host, node, snapshot);
  report.set_daemon_running(true);
  return report;
}

absl::StatusOr<v1::DoctorReport> DiagnoseWithoutDaemon(Host& host,
                                                       const SamplingSettings& settings) {
  const auto dry_run = MakeDryRunHost(host);
  const auto machine = DiscoverMachine(*dry_run);
  if (!machine.ok()) return machine.status();
  const Snapshot snapshot = Sweeper(*dry_run, *machine, settings).Sweep();

  v1::DoctorReport report = Diagnose(host, DescribeNode(snapshot), ToProto(snapshot, {}));
  report.set_daemon_running(false);
  if (!SitesWithClaims(host).empty()) {
    report.add_notes(
        "Registers are recorded as claimed. Either a daemon runs on another socket, or one crashed "
        "and left them programmed: then 'rooflined --restore-registers' or its next start puts "
        "them back.");
  }
  return report;
}

}  // namespace rooflined::ctl
