#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/job_rig.h"

namespace rooflined::test {

// Holds the daemon against the simulator's truth. Each breach is a failure of the current test.
class Referee {
 public:
  explicit Referee(JobRig& rig) : rig_(rig) {}

  // Counters that are silent for part of an interval cannot be told from less traffic.
  void NoteSilentMemory(Instant until) { silent_until_ = until; }
  // Before time passes.
  void NoteRates(Instant until);
  void NoteStart();
  void NoteAccounts(const Accounts& accounts);
  void NoteAcknowledged(const Run& run) { acknowledged_[run.key()] = run.record(); }

  // No total falls or exceeds the truth, coverage is honest, and jobs add up to the node.
  void CheckSweep();
  // Nobody else's register is written.
  void CheckWrite(const sim::RegisterValue& write);
  void CheckNothingIsProgrammed(const std::vector<CpuId>& cpus);
  // `flops_before` is what its CPUs had truly done when it was opened. Its first event is FLOPs.
  void CheckSession(const Counts& counts, const std::vector<CpuId>& cpus, double flops_before);
  // Both when all jobs are over.
  void CheckRecords(const std::string& job_id);
  void CheckAcknowledged();

  double TrueFlops(const std::vector<CpuId>& cpus);
  // How often a figure claimed to be whole, and so had to equal the truth.
  int exact_figures() const { return exact_figures_; }

 private:
  // One total of one socket, as of the last sweep that showed it.
  struct Mark {
    Instant time;
    double total = 0, truth = 0;
    SourceState state;
  };

  // The true rates since a figure's last two sweeps, from which an estimate may take its own.
  struct Rates {
    std::vector<std::pair<Instant, double>> until;
    std::array<Instant, 2> last_counted;
  };

  void CheckTotal(const SocketSnapshot& socket, Source source, Quantity quantity);
  // The least and the most.
  std::pair<double, double> TakeRates(SocketId socket, Quantity quantity, bool counted);
  void CheckSum(Quantity quantity, double tolerance);
  void CheckFigure(const v1::Figure& figure, double truth, double seconds);
  void CheckTraffic(const v1::Figure& figure, double truth, double seconds);
  double TruthOf(SocketId socket, Quantity quantity, double seconds_ahead = 0);

  JobRig& rig_;
  std::map<std::pair<SocketId, Quantity>, Mark> marks_;
  std::map<std::pair<SocketId, Quantity>, Rates> rates_;
  // Each run's latest usage, by what it had when this daemon took it up.
  std::map<std::shared_ptr<const Usage>, std::shared_ptr<const Usage>> booked_;
  std::map<RunKey, v1::JobRecord> acknowledged_;
  Instant silent_until_;
  int exact_figures_ = 0;
};

}  // namespace rooflined::test
