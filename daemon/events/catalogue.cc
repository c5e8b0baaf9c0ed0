#include "daemon/events/catalogue.h"

#include <array>

namespace rooflined {
namespace {

using enum Quantity;

// Limits are generous: they catch spikes of 2^47 and counters that someone reset, and must never
// reject a fast part.
constexpr double kFastestClock = 6e9;
constexpr double kFastestMemoryClock = 8e9;
constexpr double kLineBytes = 64;

constexpr double PerCycle(double counts) { return counts * kFastestClock; }

constexpr Event CoreEvent(absl::string_view name, Quantity quantity, std::uint16_t code,
                          std::uint16_t mask) {
  return {.name = name, .quantity = quantity, .code = code, .mask = mask, .limit = PerCycle(15)};
}

// The count is in FLOPs already. The add pipes give half as much again as the FMA peak, and
// bfloat16 four times as much as double precision.
constexpr Event AmdFlops(std::uint16_t mask, double flops_per_cycle) {
  return {.name = "flops",
          .quantity = kFlops,
          .slot = Slot::kCounterPair,
          .code = 0x03,
          .mask = mask,
          .limit = PerCycle(flops_per_cycle * 1.5 * 4)};
}

constexpr Event Register(absl::string_view name, Quantity quantity, double limit,
                         bool always_moves = false) {
  return {.name = name,
          .quantity = quantity,
          .slot = Slot::kRegister,
          .limit = limit,
          .always_moves = always_moves};
}

// A line takes at least four memory clocks.
constexpr Event Lines(absl::string_view name, Quantity quantity, std::uint16_t code,
                      std::uint16_t mask) {
  return {.name = name,
          .quantity = quantity,
          .code = code,
          .mask = mask,
          .weight = kLineBytes,
          .limit = kFastestMemoryClock / 4};
}

constexpr std::array kAperf{Register("aperf", kCycles, PerCycle(1.5))};
// MPERF counts at the base clock, which the sampler measures and divides by.
constexpr std::array kMperf{Register("mperf", kActiveSeconds, PerCycle(1))};
constexpr std::array kIrperf{Register("irperf", kInstructions, PerCycle(16))};
constexpr std::array kTsc{Register("tsc", kBaseClockCycles, PerCycle(1), /*always_moves=*/true)};
// At 1 kW AMD's 32 bits last 65 s, which is just over the longest interval.
constexpr std::array kPackageEnergy{
    Register("energy-pkg", kPackageJoules, 1000, /*always_moves=*/true)};

// Bit 4 selects bfloat16 on Zen 4 alone. Zen 5 has a type field above it, in which 0 means all.
constexpr std::array kZen4Flops{AmdFlops(0x1F, 16)};
constexpr std::array kZen5Flops{AmdFlops(0x0F, 32)};

// Mask 0x48 is DRAM in any NUMA node. L1 fills miss what the L2 prefetcher fetched first.
constexpr std::array kZen4Fills{CoreEvent("l1_fills_from_dram", kDramFills, 0x44, 0x48),
                                CoreEvent("l2_prefetches_missing_l3", kDramFills, 0x72, 0x1F)};
constexpr std::array kZen5Fills{CoreEvent("l2_fills_from_dram", kDramFills, 0x165, 0x48)};

constexpr std::array kFpMicroOps{CoreEvent("fp_microops_scalar", kScalarMicroOps, 0x08, 0x04),
                                 CoreEvent("fp_microops_vector", kVectorMicroOps, 0x08, 0x38)};

constexpr std::array kUmcCas{Lines("cas_reads", kReadBytes, 0x0A, 1),
                             Lines("cas_writes", kWriteBytes, 0x0A, 2)};
constexpr std::array kUmcBus{
    Event{.name = "memclk",
          .quantity = kMemoryClockCycles,
          .code = 0x00,
          .limit = kFastestMemoryClock,
          .always_moves = true},
    Event{.name = "data_slots",
          .quantity = kDataSlots,
          .code = 0x14,
          .limit = 2 * kFastestMemoryClock},
};

constexpr EventSet kCyclesSet{Source::kCycles, Unit::kCore, kAperf};
constexpr EventSet kActiveSet{Source::kCpuActive, Unit::kCore, kMperf};
constexpr EventSet kIrperfSet{Source::kInstructions, Unit::kCore, kIrperf};
constexpr EventSet kClockSet{Source::kBaseClock, Unit::kClock, kTsc};
constexpr EventSet kPackageSet{Source::kEnergy, Unit::kEnergy, kPackageEnergy};

// IRPERF is left out: it needs a write, and miscounts on Zen 1 (erratum 1054).
constexpr std::array kUnknownSets{kCyclesSet, kActiveSet, kClockSet, kPackageSet};

constexpr std::array kZen4Sets{
    EventSet{Source::kFlops, Unit::kCore, kZen4Flops},
    EventSet{Source::kDramFills, Unit::kCore, kZen4Fills},
    EventSet{Source::kFpMicroOps, Unit::kCore, kFpMicroOps},
    EventSet{Source::kMemory, Unit::kUmc, kUmcCas},
    EventSet{Source::kMemoryBus, Unit::kUmc, kUmcBus},
    kCyclesSet,
    kActiveSet,
    kIrperfSet,
    kClockSet,
    kPackageSet,
};

constexpr std::array kZen5Sets{
    EventSet{Source::kFlops, Unit::kCore, kZen5Flops},
    EventSet{Source::kDramFills, Unit::kCore, kZen5Fills},
    EventSet{Source::kFpMicroOps, Unit::kCore, kFpMicroOps},
    EventSet{Source::kMemory, Unit::kUmc, kUmcCas},
    EventSet{Source::kMemoryBus, Unit::kUmc, kUmcBus},
    kCyclesSet,
    kActiveSet,
    kIrperfSet,
    kClockSet,
    kPackageSet,
};

constexpr auto kCatalogues = std::to_array<Catalogue>({
    {.microarchitecture = Microarchitecture::kUnknown, .sets = kUnknownSets},
    {.microarchitecture = Microarchitecture::kZen4, .sets = kZen4Sets, .flops_per_cycle = 16},
    {.microarchitecture = Microarchitecture::kZen5,
     .sets = kZen5Sets,
     .flops_per_cycle = 16,
     .flops_per_cycle_512 = 32},
});

}  // namespace

const EventSet* Catalogue::Find(Source source) const {
  for (const EventSet& set : sets) {
    if (set.source == source) return &set;
  }
  return nullptr;
}

double Catalogue::FlopsPerCycle(const Processor& processor) const {
  return processor.has_512_bit_path && flops_per_cycle_512 > 0 ? flops_per_cycle_512
                                                               : flops_per_cycle;
}

const Catalogue& CatalogueFor(Microarchitecture microarchitecture) {
  for (const Catalogue& catalogue : kCatalogues) {
    if (catalogue.microarchitecture == microarchitecture) return catalogue;
  }
  return kCatalogues.front();
}

}  // namespace rooflined
