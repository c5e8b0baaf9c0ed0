#pragma once

#include <string>
#include <vector>

#include "clients/rooflinectl/sessions/tally.h"
#include "tests/support/rig.h"

namespace rooflined::test {

// Sessions on a Rig. It stands in for the threads and the calls between client and sampler.
class SessionRig : public Rig {
 public:
  using Rig::Rig;

  // Starts the daemon, and lets it learn the base clock.
  void Settle();
  Measuring& measuring() { return sweeper().measuring(); }
  v1::ListEventsResponse Known() const;

  // `events` is a list as for --event.
  Order OrderOf(const std::string& events, const std::string& cpus) const;
  absl::StatusOr<MeasurementId> Open(const std::string& events, const std::string& cpus);
  // The first socket's, after a reading.
  Count CountOf(MeasurementId id, std::size_t event = 0);

  // As `rooflinectl session` does it, on all CPUs.
  absl::StatusOr<v1::SessionReport> Measure(const std::string& group, double seconds);

 private:
  Order OrderOf(const ctl::Recipe& recipe, const std::vector<CpuId>& cpus) const;

  std::uint64_t sessions_ = 0;
};

}  // namespace rooflined::test
