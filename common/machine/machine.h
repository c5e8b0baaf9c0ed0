#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "common/machine/processor.h"
#include "common/machine/system.h"

namespace rooflined {

// An active AMD memory controller (UMC). Performance counters are numbered consecutively across all
// UMCs of one Data Fabric. This UMC has `counters` of them, starting at number `first_counter`.
struct Umc {
  ChannelId channel;
  unsigned first_counter, counters;
};

// The channels of a socket's Nth Data Fabric instance are numbered from N times this constant.
inline constexpr std::uint32_t kChannelsPerFabric = 32;

// One Data Fabric instance, which has its own UMC counters. An EPYC socket has one, but a package
// with several I/O dies has more, all at the same register addresses.
struct Fabric {
  std::vector<CpuId> cpus;
  std::uint32_t umc_mask = 0;
  unsigned umc_counters = 0;
  std::vector<Umc> umcs;
};

// One CPU package, with its online CPUs and the units that they share.
struct Socket {
  SocketId id;
  std::vector<CpuId> cpus;
  // The online hardware threads of each core.
  std::vector<std::vector<CpuId>> cores;
  // The socket's Data Fabric instances. Empty if CPUID could not be read on any of its CPUs.
  std::vector<Fabric> fabrics;
  // The CPUs of each L3 cache, by the kernel's cache id. Empty if sysfs does not give the ids.
  std::map<std::uint32_t, std::vector<CpuId>> l3_caches;
  // The NUMA nodes whose CPUs are all on this socket.
  std::vector<std::uint32_t> numa_nodes;

  // The number of memory channels that CPUID lists as active. Only Zen 4 and later list any.
  std::size_t ActiveChannels() const {
    std::size_t count = 0;
    for (const Fabric& fabric : fabrics) count += fabric.umcs.size();
    return count;
  }
};

// The node's processor and topology. Only online CPUs are listed, and all lists are sorted.
struct Machine {
  Processor processor;
  std::vector<CpuId> cpus;
  std::vector<Socket> sockets;
  bool simulated = false;
  // Messages for the operator about unusual hardware that can still be counted.
  std::vector<std::string> warnings;

  bool IsOnline(CpuId cpu) const { return std::ranges::binary_search(cpus, cpu); }
};

absl::StatusOr<std::vector<CpuId>> ReadOnlineCpus(System& system);
// Reads the node's topology from sysfs, and its processor and memory controllers from CPUID.
absl::StatusOr<Machine> DiscoverMachine(System& system);

// Divides `counters` evenly among the UMCs that are set in `mask`, and leaves any remainder unused.
// A UMC's channel id is `first_channel` plus its bit number.
std::vector<Umc> ActiveUmcs(std::uint32_t mask, unsigned counters, std::uint32_t first_channel = 0);

}  // namespace rooflined
