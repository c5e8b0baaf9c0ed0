#include "clients/rooflinectl/selftest/surroundings.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "daemon/host/cpu_list.h"

namespace rooflined::ctl {
namespace {

std::vector<std::string> WordsOf(Host& host, absl::string_view path) {
  return absl::StrSplit(ReadSetting(host, path), absl::ByAnyChar(" \n"), absl::SkipEmpty());
}

}  // namespace

std::size_t CacheBytes(Host& host, const Machine& machine) {
  std::set<std::string> caches;
  std::size_t total = 0;
  for (const CpuId cpu : machine.cpus) {
    const std::string folder =
        absl::StrCat("/sys/devices/system/cpu/cpu", Number(cpu), "/cache/index3/");
    std::size_t kibibytes = 0;
    if (caches.insert(ReadSetting(host, folder + "shared_cpu_list")).second &&
        absl::SimpleAtoi(absl::StripSuffix(ReadSetting(host, folder + "size"), "K"), &kibibytes)) {
      total += kibibytes << 10;
    }
  }
  // Intel's L2 caches, 2 MiB for each core, hold lines that L3 does not.
  for (const Socket& socket : machine.sockets) total += socket.cores.size() << 21;
  return total;
}

std::size_t AvailableBytes(Host& host) {
  const std::vector<std::string> words = WordsOf(host, "/proc/meminfo");
  const auto label = std::ranges::find(words, "MemAvailable:");
  std::size_t kibibytes = 0;
  if (words.end() - label < 2 || !absl::SimpleAtoi(label[1], &kibibytes)) return 0;

  std::size_t available = kibibytes << 10;
  // "4:memory:/path" on cgroup v1, and "0::/path" on v2. A parent's limit binds too.
  for (const std::string& line : WordsOf(host, "/proc/self/cgroup")) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    std::filesystem::path folder = "/sys/fs/cgroup/" + parts[1];
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(parts[2], '/'))) {
      folder /= name;
      const auto file = folder / (parts[1].empty() ? "memory.max" : "memory.limit_in_bytes");
      if (std::size_t limit = 0; absl::SimpleAtoi(ReadSetting(host, file.string()), &limit)) {
        available = std::min(available, limit);
      }
    }
  }
  return available;
}

bool IsInMemoryOf(Host& host, const Socket& socket, const void* address) {
  int node = -1;
  syscall(SYS_get_mempolicy, &node, nullptr, 0, address, MPOL_F_NODE | MPOL_F_ADDR);
  const auto cpus = ParseCpuList(
      ReadSetting(host, absl::StrCat("/sys/devices/system/node/node", node, "/cpulist")));
  return cpus.ok() && !cpus->empty() && std::ranges::includes(socket.cpus, *cpus);
}

OtherWork::OtherWork(Host& host, const Machine& machine)
    : host_(host), cpus_(static_cast<double>(machine.cpus.size())), last_(Look()) {}

double OtherWork::Take() {
  const Sample before = std::exchange(last_, Look());
  return cpus_ -
         (last_.explained_seconds - before.explained_seconds) / ToSeconds(last_.time - before.time);
}

// The kernel times idleness exactly, where it only samples the other columns at its ticks.
OtherWork::Sample OtherWork::Look() const {
  constexpr std::size_t kIdle = 4, kIoWait = 5, kSteal = 8;
  Sample sample{host_.Now(), static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  const std::vector<std::string> words = WordsOf(host_, "/proc/stat");
  for (const std::size_t column : {kIdle, kIoWait, kSteal}) {
    if (double hundredths = 0;
        column < words.size() && absl::SimpleAtod(words[column], &hundredths)) {
      sample.explained_seconds += hundredths / 100;
    }
  }
  return sample;
}

}  // namespace rooflined::ctl
