#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/sampling/sweeper.h"
#include "daemon/sim/sim_host.h"

namespace rooflined::test {

inline constexpr const char* kZen4 = "genoa-9654-2s";
inline constexpr const char* kZen5 = "turin-dense-9965-2s";
inline constexpr CpuId kCpu0{0};

// A built-in model with fewer cores and no SMT. With two sockets, CPUs 4-7 are the second's.
sim::Model Small(const std::string& name, unsigned cores_per_socket = 4);

// Each CPU's mean, unless a test sets other work.
inline constexpr sim::Work kSteadyWork{.busy = 0.8,
                                       .instructions_per_cycle = 2,
                                       .flops_per_second = 30e9,
                                       .scalar_share = 0.05,
                                       .read_bytes_per_second = 2e9,
                                       .write_bytes_per_second = 1e9};

// The daemon's counting on a simulated node with a virtual clock.
class Rig {
 public:
  explicit Rig(sim::Model model, std::optional<Access> access = Access::kMsr);

  // The first sweep, which claims the counters.
  const Snapshot& Start();
  // Lets time pass, and sweeps.
  const Snapshot& Step(double seconds = 1);
  // As Sweeper's.
  void HandOver(Holdings holdings);
  // A loan outlasts the daemon.
  void Lend(const Lent& lent);
  const Lent& lent() const { return lent_; }
  Sweeper& sweeper() { return *sweeper_; }
  void Exit() { sweeper_.reset(); }
  // As kill -9: nothing more reaches a register.
  void Crash();

  std::vector<CpuId> AllCpus();
  // As firmware may leave it. A rig for the MSR route starts so.
  void DisableIrperf();

  // As another tool would.
  std::uint64_t Peek(unsigned cpu, std::uint32_t address);
  void Poke(unsigned cpu, std::uint32_t address, std::uint64_t value);

  // What we did through the msr devices during `action`.
  std::vector<sim::MsrAccess> Accesses(const std::function<void()>& action);
  std::vector<sim::RegisterValue> Writes(const std::function<void()>& action);

  const Snapshot& snapshot() const { return snapshot_; }
  const SocketSnapshot& socket(unsigned index = 0) const { return snapshot_.sockets.at(index); }
  const SourceState& state(Source source, unsigned index = 0) const {
    return socket(index).sources[source];
  }
  // NaN where there is none, which fails every comparison.
  double total(Quantity quantity, unsigned index = 0) const;
  // "" where there is no fault.
  std::string cause(Source source, unsigned index = 0) const;
  sim::SocketTruth truth(unsigned index = 0) { return host.silicon().Truth(index); }

  sim::SimHost host;
  SamplingSettings settings;
  Lease lease;

 private:
  std::unique_ptr<Sweeper> sweeper_;
  Snapshot snapshot_;
  Lent lent_;
};

}  // namespace rooflined::test

// Within a share of the expected value.
#define EXPECT_CLOSE(actual, expected, share) EXPECT_NEAR(actual, expected, (share) * (expected))
