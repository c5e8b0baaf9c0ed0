#include "daemon/app/daemon.h"

#include <malloc.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "daemon/app/instance_lock.h"
#include "daemon/app/service.h"
#include "daemon/app/systemd.h"
#include "daemon/counters/msr/msr_route.h"
#include "daemon/host/system_error.h"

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

// Returns -1 where the time passes first.
int AwaitSignal(const sigset_t& signals, std::optional<Duration> patience) {
  const timespec limit = absl::ToTimespec(absl::FromChrono(patience.value_or(Duration{})));
  return sigtimedwait(&signals, nullptr, patience ? &limit : nullptr);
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

void Reload(Service& service, const Invocation& invocation) {
  const absl::StatusOr<Config> config = invocation.read_config();
  const auto waiting = config.ok() ? service.Reload(*config) : config.status();
  if (!waiting.ok()) {
    Log(LogLevel::kError,
        absl::StrCat("SIGHUP leaves the old settings in force: ", waiting.status().message()));
  } else if (!waiting->empty()) {
    Log(LogLevel::kWarning, absl::StrCat("reloaded on SIGHUP, but restart rooflined to change ",
                                         absl::StrJoin(*waiting, ", ")));
  } else {
    Log(LogLevel::kInfo, "reloaded on SIGHUP");
  }
}

absl::Status Serve(Host& host, const Machine& machine, const Invocation& invocation,
                   const std::filesystem::path& run_directory, const sigset_t& signals) {
  Service service(host, machine, invocation.config, run_directory);
  const auto serving = service.Start();
  if (!serving.ok()) return serving.status();
  Log(LogLevel::kInfo, *serving);
  NotifySystemd("READY=1\nSTATUS=" + *serving);

  std::optional<Duration> pace = WatchdogTimeout();
  if (pace) *pace /= 3;
  int signal = 0;
  while ((signal = AwaitSignal(signals, pace)) == -1 || signal == SIGHUP) {
    if (signal == SIGHUP) {
      NotifySystemd("RELOADING=1");
      Reload(service, invocation);
      NotifySystemd("READY=1");
    }
    if (pace && service.HasSwept()) NotifySystemd("WATCHDOG=1");
  }
  NotifySystemd("STOPPING=1");
  Log(LogLevel::kInfo, absl::StrFormat("stopping on SIG%s", sigabbrev_np(signal)));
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
  // On a large node each server thread would get a heap of its own, and keep what it once used.
  mallopt(M_ARENA_MAX, 1);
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

  ROOFLINED_RETURN_IF_ERROR(Serve(host, *machine, invocation, lock_place.directory, signals));
  if (const absl::Status left = CheckNothingIsLeft(host); !left.ok())
    Log(LogLevel::kWarning, left.message());
  return absl::OkStatus();
}

}  // namespace rooflined
