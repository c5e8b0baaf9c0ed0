#include "daemon/machine/kernel_settings.h"

#include <cstdint>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

namespace rooflined {

bool NmiWatchdogIsOn(Host& host) {
  return ReadSetting(host, "/proc/sys/kernel/nmi_watchdog") == "1";
}

int PerfEventParanoid(Host& host) {
  int level = 0;
  return absl::SimpleAtoi(ReadSetting(host, "/proc/sys/kernel/perf_event_paranoid"), &level) ? level
                                                                                             : 2;
}

std::string LockdownMode(Host& host) {
  // The file lists every mode, with brackets around the one in force.
  const std::string modes = ReadSetting(host, "/sys/kernel/security/lockdown");
  for (const char* mode : {"integrity", "confidentiality"}) {
    if (absl::StrContains(modes, absl::StrCat("[", mode, "]"))) return mode;
  }
  return "";
}

std::string MsrWritePolicy(Host& host) {
  return ReadSetting(host, "/sys/module/msr/parameters/allow_writes");
}

bool KernelIsTaintedOutOfSpec(Host& host) {
  constexpr std::uint64_t kCpuOutOfSpec = 4;
  std::uint64_t flags = 0;
  return absl::SimpleAtoi(ReadSetting(host, "/proc/sys/kernel/tainted"), &flags) &&
         (flags & kCpuOutOfSpec) != 0;
}

std::string BootId(Host& host) { return ReadSetting(host, "/proc/sys/kernel/random/boot_id"); }

}  // namespace rooflined
