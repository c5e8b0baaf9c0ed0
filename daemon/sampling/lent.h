#pragma once

#include <set>

#include "daemon/counters/route.h"

namespace rooflined {

// The counters that are left to other tools.
struct Lent {
  std::set<CpuId> cpus;
  // Those of all units but the core's.
  std::set<SocketId> sockets;

  bool Has(const Site& site) const {
    return site.unit == Unit::kCore ? cpus.contains(site.cpus.front())
                                    : sockets.contains(site.socket);
  }

  bool operator==(const Lent&) const = default;
};

}  // namespace rooflined
