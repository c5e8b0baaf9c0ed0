#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/host/host.h"
#include "daemon/machine/processor.h"

namespace rooflined {

// An active memory controller, and its share of its fabric's counters.
struct Umc {
  ChannelId channel;
  unsigned first_counter, counters;
};

// A further die's channels are numbered on from this.
inline constexpr std::uint32_t kChannelsPerFabric = 32;

// One Data Fabric instance, which has its own UMC counters. An EPYC socket has one, but a package
// with several I/O dies has more, all at the same register addresses.
struct Fabric {
  std::vector<CpuId> cpus;
  std::uint32_t umc_mask = 0;
  unsigned umc_counters = 0;
  std::vector<Umc> umcs;
};

struct Socket {
  SocketId id;
  std::vector<CpuId> cpus;
  // The online threads of each core.
  std::vector<std::vector<CpuId>> cores;
  // Empty when none of the socket's CPUs could be asked for its CPUID.
  std::vector<Fabric> fabrics;
  // The CPUs of each L3 cache, by the kernel's id. Empty where those have no counters.
  std::map<std::uint32_t, std::vector<CpuId>> l3_caches;
};

// What this node is. It lists online CPUs only, and every list rises.
struct Machine {
  Processor processor;
  std::vector<CpuId> cpus;
  std::vector<Socket> sockets;
  bool simulated = false;
  // Oddities that do not stop the counting.
  std::vector<std::string> warnings;
};

absl::StatusOr<std::vector<CpuId>> ReadOnlineCpus(Host& host);
absl::StatusOr<Machine> DiscoverMachine(Host& host);

// Inactive UMCs take no counters, and a remainder is left unused. Channels count from
// `first_channel`.
std::vector<Umc> ActiveUmcs(std::uint32_t mask, unsigned counters, std::uint32_t first_channel = 0);

}  // namespace rooflined
