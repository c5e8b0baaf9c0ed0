#include "daemon/host/affinity.h"

#include <algorithm>

namespace rooflined {

std::vector<CpuId> OwnCpus() {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> allowed{};
  sched_getaffinity(0, sizeof allowed, allowed.data());
  std::vector<CpuId> cpus;
  for (std::uint32_t cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) cpus.push_back(CpuId{cpu});
  }
  return cpus;
}

bool MayRunOn(CpuId cpu) { return std::ranges::binary_search(OwnCpus(), cpu); }

PinnedThread::PinnedThread(CpuId cpu) {
  decltype(before_) target{};
  CPU_SET_S(Number(cpu), sizeof target, target.data());
  moved_ = sched_getaffinity(0, sizeof before_, before_.data()) == 0 &&
           sched_setaffinity(0, sizeof target, target.data()) == 0;
}

PinnedThread::~PinnedThread() {
  if (moved_) sched_setaffinity(0, sizeof before_, before_.data());
}

}  // namespace rooflined
