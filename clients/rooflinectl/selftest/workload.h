#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/selftest/kernels.h"
#include "daemon/machine/machine.h"

namespace rooflined::ctl {

// What the threads of one socket did.
struct Done {
  std::uint64_t blocks = 0;
  double blocks_per_second = 0;
};

// One pinned thread on each core that this process may use, each with memory of its own.
class Workload {
 public:
  // Fails where free memory is too small for streams to leave the caches.
  static absl::StatusOr<Workload> Create(Host& host, const Machine& machine);

  std::size_t cores() const { return workers_.size(); }
  // Otherwise a socket's streams are partly another's traffic.
  bool memory_is_local() const { return memory_is_local_; }

  // Each further socket runs for a shorter time, so that one counted in another's place shows.
  std::map<SocketId, Done> Run(const Kernel& kernel, Duration duration);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  struct Worker {
    SocketId socket;
    CpuId cpu;
    double time_share;
    std::unique_ptr<std::byte, Unmap> memory;
    // Carries on from run to run, so that no stream starts with what another left in the caches.
    std::size_t next_block = 0;
  };

  bool FindsMemoryLocal(Host& host, const Machine& machine) const;
  Done Work(Worker& worker, const Kernel& kernel, Duration duration) const;

  std::vector<Worker> workers_;
  std::size_t blocks_each_ = 0;
  bool memory_is_local_ = true;
};

}  // namespace rooflined::ctl
