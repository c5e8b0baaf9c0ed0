#include "daemon/host/affinity.h"

namespace rooflined {

bool MayRunOn(CpuId cpu) {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> allowed{};
  return sched_getaffinity(0, sizeof allowed, allowed.data()) == 0 &&
         CPU_ISSET_S(Number(cpu), sizeof allowed, allowed.data());
}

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
