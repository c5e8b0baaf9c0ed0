#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/host/host.h"
#include "daemon/machine/machine.h"

namespace rooflined {

// What changes the speed of a program on the same CPU. What cannot be read is empty or unset.
struct NodeSetting {
  std::string kernel_release;
  // Of the first online CPU.
  std::string governor;
  std::uint32_t sockets = 0, threads_per_core = 0;
  // Those with CPUs.
  std::optional<std::uint32_t> numa_nodes;
  std::string transparent_huge_pages;
  std::optional<double> reserved_huge_page_bytes;
};

NodeSetting ReadNodeSetting(Host& host, const Machine& machine);

}  // namespace rooflined
