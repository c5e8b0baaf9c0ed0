#include "clients/rooflinectl/commands.h"

#include <iostream>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/doctor.h"
#include "clients/rooflinectl/json.h"
#include "clients/rooflinectl/selftest/selftest.h"
#include "clients/rooflinectl/snapshots.h"
#include "clients/rooflinectl/status.h"
#include "daemon/app/config.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/linux_host.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

absl::StatusOr<v1::DoctorReport> Diagnose(const CommonOptions& common, Host& host) {
  const DaemonClient daemon(common.socket);
  const auto node = daemon.DescribeNode();
  if (absl::IsNotFound(node.status())) {
    const auto config = ReadConfig(common);
    if (!config.ok()) return config.status();
    RaiseDescriptorLimit();
    auto report = DiagnoseWithoutDaemon(host, config->sampling);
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
    std::cout << (options.line_protocol ? FormatLineProtocol(report, options.units)
                  : common.json         ? ToJson(report, /*one_line=*/options.repeat)
                                        : FormatStatus(report) + (options.repeat ? "\n" : ""))
              << std::flush;
    before = std::move(after);
  } while (options.repeat && std::cout);
  return 0;
}

absl::StatusOr<int> RunDoctor(const CommonOptions& common, const DoctorOptions& options) {
  const auto report = Diagnose(common, *MakeLinuxHost(options.root));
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
