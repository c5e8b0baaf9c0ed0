#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/machine/machine.h"
#include "daemon/sampling/usage.h"

namespace rooflined {

// What one owner claims. Its account lasts for as long as it has a holding, running or not.
struct Holding {
  OwnerTag tag;
  bool running = false;
  // Empty for an owner that may run anywhere.
  std::vector<CpuId> cpus;
  // When it may have begun to run, and when that was noticed.
  Instant since, noticed;
  // What a new account starts with. May be null.
  std::shared_ptr<const Usage> opening;
};

struct Holdings {
  std::uint64_t revision = 0;
  std::vector<Holding> owners;
};

// What a holding comes to, given the machine and everyone else's.
struct Position {
  enum class Standing { kIdle, kOwns, kOverlaps, kUnconfined };
  Standing standing = Standing::kIdle;
  // The online ones.
  std::vector<CpuId> cpus;

  bool operator==(const Position&) const = default;
};

struct Positions {
  std::map<OwnerTag, Position> owners;
  // The owner that runs alone, with a thread of every core that has no reserved CPU.
  std::optional<OwnerTag> sole;
};

Positions Place(const Holdings& holdings, const Machine& machine,
                const std::vector<CpuId>& reserved);

// The CPUs to read when `before` becomes `after`. Of each owner's they are all or none.
std::vector<CpuId> CpusToRead(const Positions& before, const Positions& after);

}  // namespace rooflined
