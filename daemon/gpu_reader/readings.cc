#include "daemon/gpu_reader/readings.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "common/base/text.h"

namespace rooflined {
namespace {

// A job's or step's cgroup is within this many bytes of a path's start. Cutting the rest off keeps
// a report small whatever a user calls their own cgroups.
constexpr std::size_t kLongestCgroupPath = 256;
constexpr int kMostCgroups = 64;

}  // namespace

bool AddProcess(System& system, unsigned pid, double memory_bytes,
                internal::v1::GpuProcesses& list) {
  const auto text = system.ReadFile(absl::StrCat("/proc/", pid, "/cgroup"));
  // With hidepid, a hidden process looks like one that has ended. Process 1 tells the two apart.
  if (!text.ok()) return system.ReadFile("/proc/1/cgroup").ok();
  std::vector<std::string> cgroups;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    // Each line is "number:controllers:path", and cgroup v2's has no controllers.
    const std::vector<absl::string_view> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() == 3 && (parts[1].empty() || parts[1] == "cpuset" || parts[1] == "freezer"))
      cgroups.push_back(ValidUtf8(parts[2].substr(0, kLongestCgroupPath)));
  }
  auto& known = *list.mutable_processes();
  const auto same = std::ranges::find_if(
      known, [&](const auto& each) { return std::ranges::equal(each.cgroups(), cgroups); });
  if (same != known.end()) {
    same->set_memory_bytes(same->memory_bytes() + memory_bytes);
    return true;
  }
  if (known.size() == kMostCgroups) return false;
  internal::v1::GpuProcess& process = *known.Add();
  process.mutable_cgroups()->Assign(cgroups.begin(), cgroups.end());
  process.set_memory_bytes(memory_bytes);
  return true;
}

}  // namespace rooflined
