#pragma once

#include <cstddef>

#include "daemon/machine/machine.h"

// What the self-test needs to know of the node, from the kernel and not from the counters.
namespace rooflined::ctl {

// All caches of the node that a stream has to leave.
std::size_t CacheBytes(Host& host, const Machine& machine);

// What the node has available, or the limit of this process's cgroup if that is less.
std::size_t AvailableBytes(Host& host);

// Whether the page at `address` is known to lie in the socket's own memory.
bool IsInMemoryOf(Host& host, const Socket& socket, const void* address);

// Measures what other processes use of the CPUs.
class OtherWork {
 public:
  OtherWork(Host& host, const Machine& machine);

  // The mean number of CPUs, since the call before or the constructor.
  double Take();

 private:
  struct Sample {
    Instant time;
    // Idle, taken by a hypervisor, or ours.
    double explained_seconds;
  };

  Sample Look() const;

  Host& host_;
  double cpus_;
  Sample last_;
};

}  // namespace rooflined::ctl
