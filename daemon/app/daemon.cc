#include "daemon/app/daemon.h"

#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "daemon/app/instance_lock.h"
#include "daemon/counters/msr/msr_route.h"
#include "daemon/host/system_error.h"
#include "daemon/jobs/accounting.h"
#include "daemon/machine/kernel_settings.h"
#include "daemon/rpc/rpc_server.h"
#include "daemon/rpc/tcp_server.h"
#include "daemon/sessions/desk.h"

namespace rooflined {
namespace {

// Before any thread starts, so that all inherit the mask and none dies with registers programmed.
sigset_t BlockSignals() {
  for (const int signal : {SIGPIPE, SIGUSR1, SIGUSR2, SIGALRM}) std::signal(signal, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGQUIT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void AwaitStopSignal(const sigset_t& signals) {
  int signal = 0;
  while (sigwait(&signals, &signal) == 0 && signal == SIGHUP) {
    Log(LogLevel::kInfo, "ignoring SIGHUP; restart rooflined to change its settings");
  }
  Log(LogLevel::kInfo, absl::StrFormat("stopping on SIG%s", sigabbrev_np(signal)));
}

void Introduce(const Machine& machine, const Config& config) {
  if (machine.simulated) {
    Log(LogLevel::kWarning, "the hardware is SIMULATED, and with it every figure");
  }
  Log(LogLevel::kInfo,
      absl::StrFormat("rooflined %s on %d x %s (%s), %d CPUs", ROOFLINED_VERSION,
                      machine.sockets.size(), machine.processor.name,
                      Name(machine.processor.microarchitecture), machine.cpus.size()));
  const std::vector<ModelSettings>& models = config.sampling.models;
  if (!models.empty() && FindModel(models, machine.processor) == nullptr) {
    Log(LogLevel::kInfo, absl::StrFormat("no [model] table applies here; this node's would be "
                                         "[model.\"%s\"]",
                                         machine.processor.name));
  }
}

absl::Status RestoreAfterCrash(Host& host, const Machine& machine) {
  const auto sites = RestoreLeftoverRegisters(host, machine);
  if (!sites.ok()) {
    return absl::Status(sites.status().code(),
                        absl::StrCat("cannot put back the registers that an earlier run left: ",
                                     sites.status().message(), "; see 'rooflinectl doctor'"));
  }
  if (*sites > 0) {
    Log(LogLevel::kInfo,
        absl::StrFormat("put back the registers that an earlier run left in %d places", *sites));
  }
  return absl::OkStatus();
}

absl::Status CheckNothingIsLeft(Host& host) {
  const std::vector<std::string> sites = SitesWithClaims(host);
  if (sites.empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the registers of ", sites.front(),
                                             sites.size() > 1 ? " and others" : "",
                                             " could not be put back; bring offline CPUs online, "
                                             "and run 'rooflined --restore-registers'"));
}

Accounting::Places PlacesOf(const Config& config) {
  const std::filesystem::path root = config.root;
  const std::string cgroups =
      config.cgroup_root.empty() ? (root / "sys/fs/cgroup").string() : config.cgroup_root;
  return {.kernel = {.cgroups = cgroups, .proc = root / "proc"}, .state_dir = config.state_dir};
}

absl::Status Serve(Host& host, const Machine& machine, const Config& config,
                   const std::filesystem::path& run_directory, const sigset_t& signals) {
  Sampler sampler(host, machine, config.sampling);
  Accounting accounting(sampler, PlacesOf(config), config.jobs, BootId(host));
  Desk desk(sampler, accounting, config.sessions, LoanFile(run_directory / "loans", BootId(host)));
  // The listeners come first, so that a wrong address stops us before a register is written.
  const Backend backend{sampler, accounting, desk, config.jobs};
  const auto rpc = RpcServer::Start(config.socket, backend);
  const auto metrics =
      rpc.ok() ? MetricsServer::Start(config.web, sampler, accounting, desk) : rpc.status();
  absl::StatusOr<std::unique_ptr<TcpServer>> tcp = nullptr;
  if (metrics.ok() && config.tcp.listen_address) tcp = TcpServer::Start(config.tcp, backend);
  // The registers go back before the disk or any client is waited for.
  const absl::Cleanup stop = [&] {
    desk.Stop();
    sampler.Stop();
    accounting.Stop();
  };
  if (!metrics.ok()) return metrics.status();
  if (!tcp.ok()) return tcp.status();

  sampler.Start(desk.lent());
  Log(LogLevel::kInfo,
      absl::StrFormat("serving %s and gRPC on %s%s", (*metrics)->url(), config.socket,
                      *tcp ? " and over TLS on " + (*tcp)->address() : ""));
  AwaitStopSignal(signals);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunDaemon(Host& host, const Invocation& invocation, const LockPlace& lock_place) {
  const Config& config = invocation.config;
  // No mistake here may keep the registers from going back.
  if (invocation.action != Invocation::Action::kRestoreRegisters)
    ROOFLINED_RETURN_IF_ERROR(CheckAsWhole(config));
  if (invocation.action == Invocation::Action::kCheckConfig) {
    std::cout << "The configuration is valid.\n";
    return absl::OkStatus();
  }

  const sigset_t signals = BlockSignals();
  // Every user must be able to reach the socket, and none to change the record of claims.
  umask(022);
  RaiseDescriptorLimit();
  // Otherwise gRPC logs each failed handshake, and strangers could fill the journal.
  if (config.log_level != LogLevel::kDebug) setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  const LogWriter log_writer(config.log_level);

  const auto machine = DiscoverMachine(host);
  if (!machine.ok()) return WithRemedy(machine.status(), "check that --root holds sysfs as sys/");
  const auto lock = LockInstance(lock_place.directory, lock_place.remedy);
  if (!lock.ok()) return lock.status();

  Introduce(*machine, config);
  absl::Status restored = RestoreAfterCrash(host, *machine);
  if (invocation.action == Invocation::Action::kRestoreRegisters)
    return restored.ok() ? CheckNothingIsLeft(host) : restored;
  if (!restored.ok()) Log(LogLevel::kWarning, restored.message());

  ROOFLINED_RETURN_IF_ERROR(Serve(host, *machine, config, lock_place.directory, signals));
  if (const absl::Status left = CheckNothingIsLeft(host); !left.ok())
    Log(LogLevel::kWarning, left.message());
  return absl::OkStatus();
}

}  // namespace rooflined
