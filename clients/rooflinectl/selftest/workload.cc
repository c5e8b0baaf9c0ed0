#include "clients/rooflinectl/selftest/workload.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <latch>
#include <thread>

#include <absl/strings/str_cat.h>

#include "clients/rooflinectl/selftest/surroundings.h"
#include "daemon/host/affinity.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

// A cache that keeps part of a stream saves at most its own size in each pass.
constexpr std::size_t kWantedCacheMultiple = 32;
constexpr std::size_t kLeastCacheMultiple = 8;

template <class Worker, class Function>
void OnEveryCore(std::vector<Worker>& workers, const Function& function) {
  std::latch pinned(static_cast<std::ptrdiff_t>(workers.size()));
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (std::size_t i = 0; i < workers.size(); ++i) {
    threads.emplace_back([&, i] {
      const PinnedThread pin(workers[i].cpu);
      pinned.arrive_and_wait();
      function(i);
    });
  }
}

}  // namespace

void Workload::Unmap::operator()(std::byte* memory) const { munmap(memory, bytes); }

absl::StatusOr<Workload> Workload::Create(Host& host, const Machine& machine) {
  Workload workload;
  double time_share = 1;
  for (const Socket& socket : machine.sockets) {
    for (const std::vector<CpuId>& threads : socket.cores) {
      const auto cpu = std::ranges::find_if(threads, MayRunOn);
      if (cpu != threads.end())
        workload.workers_.push_back({socket.id, *cpu, time_share, {nullptr, {0}}});
    }
    time_share *= 0.75;
  }

  const std::size_t caches = CacheBytes(host, machine);
  const std::size_t bytes = std::min(kWantedCacheMultiple * caches, AvailableBytes(host) / 2);
  if (bytes < kLeastCacheMultiple * caches || workload.workers_.empty()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the streams need ", 2 * kLeastCacheMultiple * caches >> 20,
                     " MiB of available memory to leave the caches; run selftest on an idle node, "
                     "outside a job's memory limit"));
  }
  workload.blocks_each_ = bytes / workload.cores() / kBlockBytes;
  const std::size_t bytes_each = workload.blocks_each_ * kBlockBytes;
  for (Worker& worker : workload.workers_) {
    void* memory =
        mmap(nullptr, bytes_each, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      return WithRemedy(SystemError(errno, "cannot allocate the streams"), "raise 'ulimit -v'");
    }
    madvise(memory, bytes_each, MADV_HUGEPAGE);
    worker.memory = {static_cast<std::byte*>(memory), {bytes_each}};
  }
  // The first touch puts each page beside the core that will use it.
  OnEveryCore(workload.workers_, [&](std::size_t i) {
    std::memset(workload.workers_[i].memory.get(), 0x33, bytes_each);
  });
  workload.memory_is_local_ =
      machine.sockets.size() == 1 || workload.FindsMemoryLocal(host, machine);
  return workload;
}

// Pages spill to another socket when page cache fills their own. Binding them instead could wake
// the OOM killer.
bool Workload::FindsMemoryLocal(Host& host, const Machine& machine) const {
  std::size_t strays = 0;
  for (const Worker& worker : workers_) {
    const Socket& socket = *std::ranges::find(machine.sockets, worker.socket, &Socket::id);
    for (std::size_t block = 0; block < blocks_each_; ++block) {
      if (!IsInMemoryOf(host, socket, worker.memory.get() + block * kBlockBytes)) ++strays;
    }
  }
  return strays <= cores() * blocks_each_ / 100;
}

std::map<SocketId, Done> Workload::Run(const Kernel& kernel, Duration duration) {
  std::vector<Done> results(workers_.size());
  OnEveryCore(workers_, [&](std::size_t i) {
    results[i] =
        Work(workers_[i], kernel, FromSeconds(ToSeconds(duration) * workers_[i].time_share));
  });

  std::map<SocketId, Done> sockets;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    Done& socket = sockets[workers_[i].socket];
    socket.blocks += results[i].blocks;
    socket.blocks_per_second += results[i].blocks_per_second;
  }
  return sockets;
}

Done Workload::Work(Worker& worker, const Kernel& kernel, Duration duration) const {
  const auto block = [&](std::size_t index) {
    return worker.memory.get() + index % blocks_each_ * kBlockBytes;
  };
  const auto began = std::chrono::steady_clock::now();
  Duration elapsed{};
  Done done;
  for (; elapsed < duration; elapsed = std::chrono::steady_clock::now() - began) {
    kernel.run(block(worker.next_block), block(worker.next_block + blocks_each_ / 2));
    if (kernel.read_bytes + kernel.write_bytes > 0) ++worker.next_block;
    ++done.blocks;
  }
  done.blocks_per_second = static_cast<double>(done.blocks) / ToSeconds(elapsed);
  return done;
}

}  // namespace rooflined::ctl
