#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/sim/meter.h"
#include "daemon/sim/model.h"

namespace rooflined::sim {

// One of AMD's L3 caches, and the registers that count its requests.
class L3Cache {
 public:
  // In a second.
  struct Traffic {
    double accesses = 0, misses = 0;
  };

  explicit L3Cache(const Model& model);

  void SetTraffic(double time, Traffic traffic);

  // Nothing, or false, where the CPU would fault.
  std::optional<std::uint64_t> Read(double time, std::uint32_t address) const;
  bool Write(double time, std::uint32_t address, std::uint64_t value);

  // Counts in a second on all slices, cores and threads.
  double EventRate(std::uint64_t bits) const;

 private:
  struct Counter {
    std::uint64_t control = 0;
    Meter count;
  };

  void Retune(double time);

  // The control bits that select all of those.
  std::uint64_t everything_;
  Traffic traffic_;
  std::vector<Counter> counters_;
};

}  // namespace rooflined::sim
