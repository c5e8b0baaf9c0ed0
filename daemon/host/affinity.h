#pragma once

#include <sched.h>

#include <array>

#include "daemon/host/cpu_list.h"

namespace rooflined {

// The calling thread's affinity.
std::vector<CpuId> OwnCpus();
bool MayRunOn(CpuId cpu);

// Keeps the calling thread on one CPU for as long as it exists, if the thread may go there.
class PinnedThread {
 public:
  explicit PinnedThread(CpuId cpu);
  PinnedThread(const PinnedThread&) = delete;
  PinnedThread& operator=(const PinnedThread&) = delete;
  ~PinnedThread();

  bool moved() const { return moved_; }

 private:
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> before_{};
  bool moved_;
};

}  // namespace rooflined
