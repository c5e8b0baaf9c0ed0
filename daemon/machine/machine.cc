#include "daemon/machine/machine.h"

#include <algorithm>
#include <bit>
#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "daemon/host/bit_field.h"
#include "daemon/host/cpu_list.h"
#include "daemon/host/system_error.h"

namespace rooflined {
namespace {

constexpr absl::string_view kCpuDirectory = "/sys/devices/system/cpu/";
constexpr BitField kNodeId{.low = 0, .width = 8};
// Linux reads 6 bits of this, which some parts outside the EPYC line overflow.
constexpr BitField kUmcCounters{.low = 16, .width = 8};

absl::StatusOr<std::vector<CpuId>> ReadCpuList(Host& host, const std::string& path) {
  const auto text = host.ReadFile(path);
  if (!text.ok()) return text.status();
  auto cpus = ParseCpuList(*text);
  if (!cpus.ok() || cpus->empty()) return absl::DataLossError(path + " holds no list of CPUs");
  return cpus;
}

// Puts the CPU into its socket and core. CPUs must come in rising order.
absl::Status PlaceCpu(Host& host, CpuId cpu, std::map<SocketId, Socket>& sockets) {
  const std::string topology = absl::StrCat(kCpuDirectory, "cpu", Number(cpu), "/topology/");
  const auto package = host.ReadFile(topology + "physical_package_id");
  if (!package.ok()) return package.status();
  std::uint32_t number = 0;
  if (!absl::SimpleAtoi(*package, &number)) {
    return absl::DataLossError(topology + "physical_package_id holds no socket number");
  }
  const auto siblings = ReadCpuList(host, topology + "thread_siblings_list");
  if (!siblings.ok()) return siblings.status();

  Socket& socket = sockets[SocketId{number}];
  socket.id = SocketId{number};
  socket.cpus.push_back(cpu);
  auto core = std::find_if(socket.cores.begin(), socket.cores.end(), [&](const auto& threads) {
    return std::binary_search(siblings->begin(), siblings->end(), threads.front());
  });
  if (core == socket.cores.end()) core = socket.cores.emplace(core);
  core->push_back(cpu);
  return absl::OkStatus();
}

// Another socket's answer would give this one the wrong channels, so it is not taken.
std::vector<Fabric> FindFabrics(Host& host, const Machine& machine, const Socket& socket) {
  const Processor& processor = machine.processor;
  if (processor.vendor != Vendor::kAmd || !processor.has_node_id) return {{.cpus = socket.cpus}};

  std::map<std::uint32_t, Fabric> by_node;
  for (const CpuId cpu : socket.cpus) {
    const CpuidLeaf identity = ExtendedLeaf(host, processor, cpu, 0x8000'001E);
    if (identity.second_hand && machine.sockets.size() > 1) continue;
    by_node[static_cast<std::uint32_t>(kNodeId.Get(identity.ecx))].cpus.push_back(cpu);
  }

  std::vector<Fabric> fabrics;
  for (auto& [node_id, fabric] : by_node) {
    const CpuidLeaf monitoring = ExtendedLeaf(host, processor, fabric.cpus.front(), 0x8000'0022);
    fabric.umc_mask = monitoring.ecx;
    fabric.umc_counters = static_cast<unsigned>(kUmcCounters.Get(monitoring.ebx));
    fabric.umcs = ActiveUmcs(fabric.umc_mask, fabric.umc_counters,
                             static_cast<std::uint32_t>(fabrics.size()) * kChannelsPerFabric);
    fabrics.push_back(std::move(fabric));
  }
  // The CPUs that could not be asked reach it too, and so may another tool or the kernel's PMU.
  if (fabrics.size() == 1) fabrics.front().cpus = socket.cpus;
  return fabrics;
}

// All or none, since some of a socket's caches would pass for all of them.
void FindL3Caches(Host& host, Socket& socket) {
  for (const CpuId cpu : socket.cpus) {
    const std::string path = absl::StrCat(kCpuDirectory, "cpu", Number(cpu), "/cache/index3/id");
    std::uint32_t id = 0;
    if (!absl::SimpleAtoi(ReadSetting(host, path), &id)) return socket.l3_caches.clear();
    socket.l3_caches[id].push_back(cpu);
  }
}

void WarnOfUnevenCounters(const Socket& socket, std::vector<std::string>& warnings) {
  for (const Fabric& fabric : socket.fabrics) {
    if (fabric.umcs.empty() || fabric.umc_counters % fabric.umcs.size() == 0) continue;
    warnings.push_back(absl::StrFormat(
        "socket %d: CPUID lists %d counters for %d UMCs, which does not divide. Like Linux, "
        "rooflined takes %d for each; compare its bandwidth with a known load",
        Number(socket.id), fabric.umc_counters, fabric.umcs.size(), fabric.umcs.front().counters));
  }
}

}  // namespace

std::vector<Umc> ActiveUmcs(std::uint32_t mask, unsigned counters, std::uint32_t first_channel) {
  std::vector<Umc> umcs;
  for (std::uint32_t rest = mask; rest != 0; rest &= rest - 1) {
    const unsigned each = counters / std::popcount(mask);
    umcs.push_back({.channel = ChannelId{first_channel + std::countr_zero(rest)},
                    .first_counter = static_cast<unsigned>(umcs.size()) * each,
                    .counters = each});
  }
  return umcs;
}

absl::StatusOr<std::vector<CpuId>> ReadOnlineCpus(Host& host) {
  return ReadCpuList(host, absl::StrCat(kCpuDirectory, "online"));
}

absl::StatusOr<Machine> DiscoverMachine(Host& host) {
  auto cpus = ReadOnlineCpus(host);
  if (!cpus.ok()) return cpus.status();
  std::map<SocketId, Socket> sockets;
  for (const CpuId cpu : *cpus) ROOFLINED_RETURN_IF_ERROR(PlaceCpu(host, cpu, sockets));

  Machine machine{.processor = IdentifyProcessor(host, cpus->front()),
                  .cpus = *std::move(cpus),
                  .simulated = host.simulated()};
  for (auto& [id, socket] : sockets) machine.sockets.push_back(std::move(socket));
  for (Socket& socket : machine.sockets) {
    socket.fabrics = FindFabrics(host, machine, socket);
    if (machine.processor.l3_counters > 0) FindL3Caches(host, socket);
    WarnOfUnevenCounters(socket, machine.warnings);
  }
  return machine;
}

}  // namespace rooflined
