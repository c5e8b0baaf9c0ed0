#include "daemon/app/service.h"

#include <absl/strings/str_cat.h>

#include "daemon/app/values.h"
#include "daemon/host/system_error.h"
#include "daemon/machine/kernel_settings.h"

namespace rooflined {
namespace {

Accounting::Places PlacesOf(const Config& config) {
  const std::filesystem::path root = config.root;
  const std::string cgroups =
      config.cgroup_root.empty() ? (root / "sys/fs/cgroup").string() : config.cgroup_root;
  return {.kernel = {.cgroups = cgroups, .proc = root / "proc"}, .state_dir = config.state_dir};
}

// These decide what is programmed, opened or listened on.
std::vector<std::string> ChangesThatNeedRestart(const Config& a, const Config& b) {
  const std::vector<std::pair<const char*, bool>> unchanged{
      {"access", a.sampling.access == b.sampling.access},
      {"socket", a.socket == b.socket},
      {"root", a.root == b.root},
      {"state_dir", a.state_dir == b.state_dir},
      {"cgroup_root", a.cgroup_root == b.cgroup_root},
      {"web.listen_address", a.web.listen_address == b.web.listen_address},
      {"grpc.listen_address", a.tcp.listen_address == b.tcp.listen_address},
      {"grpc.munge_socket", a.tcp.munge_socket == b.tcp.munge_socket},
      {"[jobs]", a.jobs == b.jobs && a.sampling.reserved_cpus == b.sampling.reserved_cpus},
      {"[other_tools]", a.sampling.other_tools == b.sampling.other_tools},
  };
  std::vector<std::string> keys;
  for (const auto& [key, same] : unchanged) {
    if (!same) keys.emplace_back(key);
  }
  return keys;
}

}  // namespace

Service::Service(Host& host, const Machine& machine, Config config,
                 const std::filesystem::path& run_directory)
    : started_with_(std::move(config)),
      sampler_(host, machine, started_with_.sampling),
      accounting_(sampler_, PlacesOf(started_with_), started_with_.jobs, BootId(host)),
      desk_(sampler_, accounting_, started_with_.sessions,
            LoanFile(run_directory / "loans", BootId(host))) {}

// The registers go back before the disk or any client is waited for.
Service::~Service() {
  desk_.Stop();
  sampler_.Stop();
  accounting_.Stop();
}

absl::StatusOr<std::string> Service::Start() {
  // The listeners come first, so that a wrong address stops us before a register is written.
  const Config& config = started_with_;
  const Backend backend{sampler_, accounting_, desk_, config.jobs};
  ROOFLINED_RETURN_IF_ERROR(Store(RpcServer::Start(config.socket, backend), rpc_));
  ROOFLINED_RETURN_IF_ERROR(
      Store(MetricsServer::Start(config.web, sampler_, accounting_, desk_), metrics_));
  if (config.tcp.listen_address)
    ROOFLINED_RETURN_IF_ERROR(Store(TcpServer::Start(config.tcp, backend), tcp_));
  sampler_.Start(desk_.lent());
  return absl::StrCat("serving ", metrics_->url(), " and gRPC on ", config.socket,
                      tcp_ ? " and over TLS on " + tcp_->address() : "");
}

absl::StatusOr<std::vector<std::string>> Service::Reload(const Config& config) {
  ROOFLINED_RETURN_IF_ERROR(CheckAsWhole(config));
  if (tcp_ && config.tcp.listen_address) ROOFLINED_RETURN_IF_ERROR(tcp_->ReloadKeys(config.tcp));
  ROOFLINED_RETURN_IF_ERROR(metrics_->Reload(config.web));
  sampler_.Reload(config.sampling);
  desk_.Reload(config.sessions);
  SetLogLevel(config.log_level);
  return ChangesThatNeedRestart(started_with_, config);
}

bool Service::HasSwept() {
  std::uint64_t sweep = sampler_.Latest()->sequence;
  if (sweep == last_sweep_) sweep = sampler_.Fresh()->sequence;
  return std::exchange(last_sweep_, sweep) != sweep;
}

}  // namespace rooflined
