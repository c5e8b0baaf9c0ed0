#include "daemon/records/socket_figures.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include <absl/container/btree_map.h>

#include "common/pmu/catalogue.h"

namespace rooflined {
namespace {

// A number of cores on one socket, and the part of it in each L3 cache.
struct CoreCount {
  double total = 0;
  absl::btree_map<std::size_t, double> by_cache;

  void Add(std::size_t cache, double cores) {
    total += cores;
    by_cache[cache] += cores;
  }
};

struct SocketCores {
  // The mean number of cores that the workload had, and those that ran for at least half the time.
  CoreCount owned, working;
};

SocketCores CoresOn(const Socket& socket, const Usage& usage, const NodeFacts& node) {
  SocketCores cores;
  for (const auto& [cpu, core] : usage.cores) {
    if (core.socket != socket.id || !node.machine->IsOnline(cpu)) continue;
    const std::size_t cache = node.layout.of(cpu).cache;
    cores.owned.Add(cache, core.owned_seconds / usage.owning_seconds);
    if (core.active_seconds >= 0.5 * usage.owning_seconds) cores.working.Add(cache, 1);
  }
  return cores;
}

// The bandwidth that `cores` can reach on an otherwise idle socket. It is never less than their
// equal share of the socket's.
std::optional<double> DrawableOn(const Socket& socket, const CoreCount& cores,
                                 const NodeFacts& node) {
  const Peaks& peaks = node.peaks.at(socket.id);
  const std::optional<double> whole = peaks.measured_memory_bytes_per_second
                                          ? peaks.measured_memory_bytes_per_second
                                          : peaks.memory_bytes_per_second;
  if (!whole || peaks.hbm_bytes_per_second) return std::nullopt;
  const DrawLimits& limits = CatalogueFor(node.machine->processor.microarchitecture).draw;
  // If a socket's caches are unknown, Layout treats the socket as one cache, so the limit for one
  // L3 cache does not apply.
  const double of_cache = socket.l3_caches.empty() ? *whole : limits.of_l3_cache;
  double drawable = 0;
  for (const auto& [cache, count] : cores.by_cache)
    drawable += std::min(of_cache, count * limits.of_core);
  const double share = *whole * cores.total / static_cast<double>(socket.cores.size());
  return std::min(std::max(drawable, share), *whole);
}

v1::JobSocket SocketOf(const Socket& socket, double cores, const Usage& usage,
                       const Processor& processor) {
  v1::JobSocket out;
  out.set_socket(Number(socket.id));
  out.set_cores(std::round(cores * 100) / 100);
  CoreUsage all;
  for (const auto& [cpu, core] : usage.cores) {
    if (core.socket == socket.id) all += core;
  }
  if (all.active_counted_seconds > 0)
    out.set_core_activity(std::min(1.0, all.active_seconds / all.active_counted_seconds));
  if (const auto found = usage.sockets.find(socket.id); found != usage.sockets.end()) {
    const SocketUsage& sums = found->second;
    if (sums.counted_seconds > 0)
      out.set_saturated_share(sums.saturated_seconds / sums.counted_seconds);
    if (sums.bytes_seconds > 0.9 * usage.running_seconds)
      out.set_memory_bytes_per_second(sums.bytes / sums.bytes_seconds);
  }
  if (const std::size_t active = socket.ActiveChannels();
      active > 0 && processor.memory_channels > 0) {
    out.set_active_channels(static_cast<std::uint32_t>(active));
    out.set_possible_channels(processor.memory_channels);
  }
  return out;
}

}  // namespace

void FillSockets(const Usage& usage, const NodeFacts& node, v1::JobRecord& record) {
  if (usage.owning_seconds == 0) return;
  record.clear_sockets();
  double drawable = 0;
  double working = 0;
  for (const Socket& socket : node.machine->sockets) {
    const SocketCores cores = CoresOn(socket, usage, node);
    if (cores.owned.total == 0) continue;
    *record.add_sockets() = SocketOf(socket, cores.owned.total, usage, node.machine->processor);
    drawable += DrawableOn(socket, cores.owned, node).value_or(NAN);
    working += DrawableOn(socket, cores.working, node).value_or(NAN);
  }
  if (drawable > 0) record.set_drawable_bytes_per_second(std::round(drawable));
  record.clear_working_drawable_bytes_per_second();
  if (working > 0)
    record.set_working_drawable_bytes_per_second(std::round(std::min(working, drawable)));
}

}  // namespace rooflined
