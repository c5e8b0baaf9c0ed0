#include "daemon/sampling/sweeper.h"

#include <algorithm>

#include <absl/time/clock.h>

namespace rooflined {
Sweeper::Sweeper(Host& host, Machine machine, const SamplingSettings& settings)
    : host_(host),
      machine_(std::make_shared<const Machine>(std::move(machine))),
      per_cpu_totals_(settings.per_cpu_totals),
      banks_(host, settings) {
  if (const auto* model = FindModel(settings.models, machine_->processor)) model_ = *model;
}

Snapshot Sweeper::Sweep() {
  Snapshot snapshot{.sequence = ++sequence_, .time = host_.Now(), .wall_time = absl::Now()};
  if (sequence_ == 1) {
    start_time_ = snapshot.time;
    start_wall_time_ = snapshot.wall_time;
  }
  snapshot.start_time = start_time_;
  snapshot.start_wall_time = start_wall_time_;
  FollowHotplug();
  snapshot.machine = machine_;

  const auto& reports = banks_.Read(machine_);
  snapshot.warnings = machine_->warnings;
  for (const std::string& warning : banks_.warnings()) snapshot.warnings.push_back(warning);
  for (const Socket& socket : machine_->sockets) {
    SocketTally& tally = tallies_.try_emplace(socket.id, model_, per_cpu_totals_).first->second;
    snapshot.sockets.push_back(
        tally.Update(machine_->processor, socket, reports.at(socket.id), snapshot.time));
  }
  snapshot.sweep_duration = host_.Now() - snapshot.time;
  return snapshot;
}

void Sweeper::FollowHotplug() {
  const auto online = ReadOnlineCpus(host_);
  if (!online.ok()) return;
  // A socket that could not be asked for its CPUID can be once the cpuid module is loaded.
  const bool learnable = std::ranges::any_of(machine_->sockets, [&](const Socket& socket) {
    return socket.fabrics.empty() && !host_.Cpuid(socket.cpus.front(), 0).second_hand;
  });
  if (*online == machine_->cpus && !learnable) return;
  // This fails while sysfs is still changing. The next sweep tries again.
  auto machine = DiscoverMachine(host_);
  if (!machine.ok()) return;
  machine_ = std::make_shared<const Machine>(*std::move(machine));
}

}  // namespace rooflined
