#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/sim/faults.h"
#include "daemon/sim/sim_host.h"
#include "daemon/sim/work.h"

namespace rooflined::sim {

struct Assignment {
  std::vector<CpuId> cpus;
  Work work;
};

// CPUs that it does not name are idle, and a later assignment replaces an earlier one.
struct Phase {
  // Unset lasts for ever.
  std::optional<Duration> duration;
  std::vector<Assignment> assignments;
};

struct ScheduledFault {
  const FaultKind* kind = nullptr;
  std::vector<CpuId> cpus;
  Duration from{};
  std::optional<Duration> until;
};

// A node and what happens on it.
struct Scenario {
  Model model;
  std::vector<Phase> phases;
  // Otherwise the node is idle after the last phase.
  bool repeat = true;
  std::vector<ScheduledFault> faults;
};

// Three jobs that keep the node busy, scaled to what it can do.
std::vector<Phase> DefaultPhases(const Model& model);

// `machine` is as for LoadModel. Without a file, or without phases in it, the default ones run.
absl::StatusOr<Scenario> LoadScenario(const std::string& machine, const std::string& path);

std::unique_ptr<SimHost> Play(const Scenario& scenario, Clock clock);

}  // namespace rooflined::sim
