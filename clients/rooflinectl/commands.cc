#include "clients/rooflinectl/commands.h"

#include <iostream>
#include <thread>

#include <absl/strings/str_format.h>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/doctor.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/selftest/selftest.h"
#include "clients/rooflinectl/status.h"
#include "daemon/app/config.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/linux_host.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

absl::Status CheckSameRun(const v1::Snapshot& a, const v1::Snapshot& b) {
  if (a.start_time().SerializeAsString() == b.start_time().SerializeAsString())
    return absl::OkStatus();
  return absl::AbortedError("the daemon restarted in the meantime; try again");
}

// Waits out the window, and longer where the totals have not moved yet.
absl::StatusOr<v1::Snapshot> AwaitWindow(const DaemonClient& daemon, const v1::Snapshot& before,
                                         Duration window) {
  constexpr int kAttempts = 4;
  std::this_thread::sleep_for(window - FromSeconds(before.age_seconds()));
  absl::StatusOr<v1::Snapshot> after = daemon.GetSnapshot();
  for (int attempt = 1; attempt < kAttempts && after.ok() && AwaitsRenewal(before, *after);
       ++attempt) {
    after = daemon.GetSnapshot();
  }
  if (!after.ok()) return after;
  ROOFLINED_RETURN_IF_ERROR(CheckSameRun(before, *after));
  if (after->sequence() == before.sequence()) {
    return absl::UnavailableError(absl::StrFormat(
        "the daemon's last sweep is %.0f s old; try again, or run 'rooflinectl doctor'",
        after->age_seconds()));
  }
  return after;
}

absl::StatusOr<v1::DoctorReport> Diagnose(const DaemonClient& daemon, Host& host,
                                          const DoctorOptions& options) {
  const auto node = daemon.DescribeNode();
  if (absl::IsNotFound(node.status())) {
    Config config;
    ROOFLINED_RETURN_IF_ERROR(ReadConfigFileOrDefault(options.config_file, config));
    RaiseDescriptorLimit();
    auto report = DiagnoseWithoutDaemon(host, config.sampling);
    return report.ok() ? report
                       : WithRemedy(report.status(), "check that --root holds sysfs as sys/");
  }
  if (!node.ok()) return node.status();
  const auto snapshot = daemon.GetSnapshot();
  if (!snapshot.ok()) return snapshot.status();
  v1::DoctorReport report = DiagnoseDaemon(host, node->node(), *snapshot);
  *report.mutable_job_accounting() = node->job_accounting();
  if (report.job_accounting().has_store_fault()) report.set_healthy(false);
  return report;
}

}  // namespace

absl::StatusOr<int> RunStatus(const CommonOptions& common, const StatusOptions& options) {
  const DaemonClient daemon(common.socket);
  auto before = daemon.GetSnapshot();
  if (!before.ok()) return before.status();
  do {
    auto after = AwaitWindow(daemon, *before, options.window);
    if (!after.ok()) return after.status();
    const auto node = daemon.DescribeNode();
    if (!node.ok()) return node.status();
    const auto loans = daemon.ListLoans();
    if (!loans.ok()) return loans.status();

    v1::StatusReport report = MakeStatusReport(node->node(), *before, *after);
    *report.mutable_loans() = loans->loans();
    std::cout << (common.json ? ToJson(report, /*one_line=*/options.repeat)
                              : FormatStatus(report) + (options.repeat ? "\n" : ""))
              << std::flush;
    before = std::move(after);
  } while (options.repeat && std::cout);
  return 0;
}

absl::StatusOr<int> RunDoctor(const CommonOptions& common, const DoctorOptions& options) {
  const auto report = Diagnose(DaemonClient(common.socket), *MakeLinuxHost(options.root), options);
  if (!report.ok()) return report.status();
  std::cout << (common.json ? ToJson(*report) : FormatDoctor(*report));
  return report->healthy() ? 0 : 1;
}

absl::StatusOr<int> RunSelftest(const CommonOptions& common) {
  const DaemonClient daemon(common.socket);
  const auto first = daemon.GetSnapshot();
  if (!first.ok()) return first.status();
  const auto node = daemon.DescribeNode();
  if (!node.ok()) return node.status();
  if (!node->node().simulated())
    std::cerr << "Running known work on every core, for about half a minute.\n";

  const auto report =
      Selftest(*MakeLinuxHost("/"), node->node(), [&]() -> absl::StatusOr<v1::Snapshot> {
        auto snapshot = daemon.GetSnapshot();
        if (snapshot.ok()) ROOFLINED_RETURN_IF_ERROR(CheckSameRun(*first, *snapshot));
        return snapshot;
      });
  if (!report.ok()) return report.status();
  std::cout << (common.json ? ToJson(*report) : FormatSelftest(*report));
  return report->verdict() == v1::SELFTEST_VERDICT_PASSED ? 0 : 1;
}

}  // namespace rooflined::ctl
