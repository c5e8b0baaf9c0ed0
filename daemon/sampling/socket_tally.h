#pragma once

#include <map>
#include <optional>
#include <vector>

#include "daemon/sampling/banks.h"
#include "daemon/sampling/clock_rate.h"
#include "daemon/sampling/settings.h"
#include "daemon/sampling/snapshot.h"
#include "daemon/sampling/total.h"

namespace rooflined {

// Decides which of a socket's readings to believe, and adds those up. No I/O.
class SocketTally {
 public:
  SocketTally(ModelSettings model, bool per_cpu_totals);

  // Takes in the sweep that began at `time`.
  SocketSnapshot Update(const Processor& processor, const Socket& socket,
                        const SocketReport& report, Instant time);

 private:
  using Amounts = EnumArray<Quantity, double>;
  using Sums = EnumArray<Quantity, Total>;

  struct SourceTally {
    SourceState state;
    Total counted, uncounted, scaled;
    // Time that a later reading is to cover.
    double pending_seconds = 0;
    // Sweeps in a row that brought only discarded intervals.
    int barren_sweeps = 0;
    Discard last_discard = Discard::kSilent;
  };

  struct CpuTally {
    Sums sums;
    EnumArray<Source, Total> counted;
  };

  // What one sweep added to one source.
  struct Gain {
    Amounts amounts;
    double seconds = 0, scaled_seconds = 0;
    // The share of the socket that was counted, 0 to 1.
    double share = 0;
    bool discarded = false;
    bool pending = false;
  };

  Gain AddPerCpu(Source source, const SourceReport& report, std::size_t cpus);
  Gain AddShared(Source source, const SourceReport& report, bool cpus_were_busy);
  void ObserveClocks(const Observation& observation, bool counted);
  void NoteDiscard(Source source, Discard reason, Gain& gain);
  void Book(Source source, const SourceReport& report, const Gain& gain, double elapsed);
  void Assess(Source source, const SourceReport& report);

  SocketSnapshot Publish(const Socket& socket, const SocketReport& report);
  void HoldBackEnergy(SocketSnapshot& snapshot, Instant time);
  Peaks FindPeaks(const Processor& processor, const Socket& socket,
                  const SocketSnapshot& snapshot) const;

  ModelSettings model_;
  bool per_cpu_totals_;
  std::optional<Instant> last_time_;
  std::vector<CpuId> last_cpus_;

  EnumArray<Source, SourceTally> sources_;
  Sums sums_;
  std::map<ChannelId, Sums> channels_;
  std::map<CpuId, CpuTally> cpus_;
  ClockRate base_clock_;
  std::map<ChannelId, ClockRate> memory_clocks_;

  struct ShownEnergy {
    Instant since;
    double counted_seconds, uncounted_seconds;
    Sums sums;
  };
  std::optional<ShownEnergy> shown_energy_;
};

}  // namespace rooflined
