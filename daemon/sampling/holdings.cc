#include "daemon/sampling/holdings.h"

#include <algorithm>

namespace rooflined {
namespace {

using Standing = Position::Standing;

bool HoldsEveryCore(const std::vector<CpuId>& cpus, const Machine& machine,
                    const std::vector<CpuId>& reserved) {
  const auto held = [&](CpuId cpu) {
    return std::ranges::binary_search(cpus, cpu) || std::ranges::binary_search(reserved, cpu);
  };
  for (const Socket& socket : machine.sockets) {
    for (const std::vector<CpuId>& core : socket.cores) {
      if (std::ranges::none_of(core, held)) return false;
    }
  }
  return true;
}

}  // namespace

Positions Place(const Holdings& holdings, const Machine& machine,
                const std::vector<CpuId>& reserved) {
  Positions positions;
  std::vector<int> claims(Number(machine.cpus.back()) + 1);
  std::vector<OwnerTag> running;
  for (const Holding& holding : holdings.owners) {
    Position& position = positions.owners[holding.tag];
    if (!holding.running) continue;
    running.push_back(holding.tag);
    for (const CpuId cpu : holding.cpus) {
      if (!std::ranges::binary_search(machine.cpus, cpu)) continue;
      position.cpus.push_back(cpu);
      ++claims[Number(cpu)];
    }
  }
  for (const OwnerTag tag : running) {
    auto& [standing, cpus] = positions.owners[tag];
    const bool overlaps =
        std::ranges::any_of(cpus, [&](CpuId cpu) { return claims[Number(cpu)] > 1; });
    standing = overlaps ? Standing::kOverlaps : Standing::kOwns;
    if (cpus.empty()) {
      standing = Standing::kUnconfined;
    } else if (running.size() == 1 && HoldsEveryCore(cpus, machine, reserved)) {
      positions.sole = tag;
    }
  }
  return positions;
}

std::vector<CpuId> CpusToRead(const Positions& before, const Positions& after) {
  std::vector<CpuId> cpus;
  std::vector<CpuId> overlapping;
  bool overlap_changed = false;
  const auto collect = [&](const Positions& these, const Positions& others) {
    for (const auto& [tag, position] : these.owners) {
      const auto other = others.owners.find(tag);
      const bool changed = other == others.owners.end() || other->second != position;
      const bool overlaps = position.standing == Standing::kOverlaps;
      overlap_changed = overlap_changed || (changed && overlaps);
      if (!changed && !overlaps) continue;
      std::vector<CpuId>& list = changed ? cpus : overlapping;
      list.insert(list.end(), position.cpus.begin(), position.cpus.end());
    }
  };
  collect(before, after);
  collect(after, before);
  if (overlap_changed) cpus.insert(cpus.end(), overlapping.begin(), overlapping.end());
  std::sort(cpus.begin(), cpus.end());
  cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
  return cpus;
}

}  // namespace rooflined
