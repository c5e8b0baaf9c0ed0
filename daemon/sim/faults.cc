#include "daemon/sim/faults.h"

#include <array>
#include <cerrno>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace rooflined::sim {
namespace {

void FailAccesses(SimHost& host, CpuId cpu, bool on) {
  if (on) host.kernel().failing_cpus.insert(cpu);
  if (!on) host.kernel().failing_cpus.erase(cpu);
}

// Acts like `likwid-perfctr -f`: overwrites the control registers, whoever uses them, and zeroes
// them at the end.
template <std::uint32_t kFirstControl, unsigned kCounters, std::uint64_t kControl>
void TakeCounters(SimHost& host, CpuId cpu, bool on) {
  for (std::uint32_t counter = 0; counter < kCounters; ++counter) {
    host.RawWrite(cpu, kFirstControl + 2 * counter, on ? kControl : 0);
    host.RawWrite(cpu, kFirstControl + 2 * counter + 1, 0);
  }
  if (!on) host.RawClose(cpu);
}

void Spike(SimHost& host, CpuId cpu, bool on) {
  for (std::uint32_t address = 0xC0010201; on && address <= 0xC001020B; address += 2) {
    Silicon& silicon = host.silicon();
    silicon.Write(cpu, address, silicon.Read(cpu, address).value_or(0) + 0x8000'0000'0000);
  }
}

void ClearGlobalControl(SimHost& host, CpuId cpu, bool on) {
  if (on) host.silicon().Write(cpu, 0xC0000301, 0);
}

void Saturate(SimHost& host, CpuId cpu, bool on) {
  if (on) host.silicon().Write(cpu, 0xC0010801, 0xFFFF'FFFF'FFFF);
}

void SilenceMemory(SimHost& host, CpuId cpu, bool on) { host.silicon().SetMemorySilent(cpu, on); }

void RunProfiler(SimHost& host, CpuId cpu, bool on) {
  if (host.ReadFile("/sys/bus/event_source/devices/cpu/type").ok()) {
    host.perf().SetProfiler("cpu", cpu, on ? 3 : 0);
  }
}

// Acts like `perf stat ./app` with three events, on a process that is bound to `cpu`.
void ProfileProcess(SimHost& host, CpuId cpu, bool on) {
  const auto pid = static_cast<pid_t>(10'000 + Number(cpu));
  if (!on) return host.EndProfiledProcess(pid);
  if (host.ReadFile("/sys/bus/event_source/devices/cpu/type").ok()) {
    host.StartProfiledProcess({.pid = pid, .cpus = {cpu}}, 3);
  }
}

// Linux 6.8 to 6.14 never set HWCR's bit for IRPERF, and LIKWID clears it when it ends.
void SwitchIrperfOff(SimHost& host, CpuId cpu, bool on) {
  if (!on) return;
  host.RawWrite(cpu, 0xC0010015, 0x8900'0010);
  host.RawClose(cpu);
}

void GiveLikwidLock(SimHost& host, CpuId /*cpu*/, bool on) {
  host.kernel().likwid_lock = on ? 1000 : 0;
}

// Acts like `pqos -r`, which removes all monitoring groups, whoever made them.
void RemoveResctrlGroups(SimHost& host, CpuId /*cpu*/, bool on) {
  if (!on) return;
  const std::vector<std::string> names = host.resctrl().ListDirectories("mon_groups").value();
  for (const std::string& name : names)
    host.resctrl().RemoveGroup("mon_groups/" + name + "/").IgnoreError();
}

// Acts like a tool that puts `cpu`, or else the tasks that run there, into a resctrl group.
template <bool kByTasks, bool kControlGroup>
void MakeResctrlGroup(SimHost& host, CpuId cpu, bool on) {
  Resctrl& resctrl = host.resctrl();
  const std::string group =
      absl::StrCat(kControlGroup ? "COS" : "mon_groups/other", Number(cpu), "/");
  if (!on) return resctrl.RemoveGroup(group).IgnoreError();
  if (!resctrl.MakeGroup(group).ok()) return;
  if (kByTasks) return resctrl.SetTaskGroup(cpu, group);
  resctrl.Write(group + "cpus_list", absl::StrCat(Number(cpu), "\n")).IgnoreError();
}

// Acts like a tool that puts resctrl's events back to the kernel's defaults.
void ResetResctrlEvents(SimHost& host, CpuId /*cpu*/, bool on) {
  for (const auto& [event, mask] : {std::pair{"total", "0x7f"}, {"local", "0x15"}}) {
    const std::string path = absl::StrCat("info/L3_MON/mbm_", event, "_bytes_config");
    const auto text = host.resctrl().Read(path);
    if (!on || !text.ok()) return;
    const std::string present = text->substr(2, 4);
    host.resctrl().Write(path, absl::StrReplaceAll(*text, {{present, mask}})).IgnoreError();
  }
}

// Older kernels add a whole range of the hardware's counter after it was unavailable.
void WrapResctrlFalsely(SimHost& host, CpuId cpu, bool on) {
  if (on) host.resctrl().AddFalseBytes(cpu, 0x1p44);
}

template <bool PerfOptions::* kFeature>
void Withhold(SimHost& host, CpuId /*cpu*/, bool on) {
  PerfOptions options = host.perf().options();
  if (std::exchange(options.*kFeature, !on) == on) host.ConfigurePerf(options);
}

void BeParanoid(SimHost& host, CpuId /*cpu*/, bool on) {
  PerfOptions options = host.perf().options();
  options.paranoid = on ? 3 : 2;
  if (std::exchange(options.cap_sys_admin, !on) == on) host.ConfigurePerf(options);
}

template <int kError>
void RefuseOpen(SimHost& host, CpuId /*cpu*/, bool on) {
  host.kernel().msr_open_error = on ? kError : 0;
}

template <bool Kernel::* kSwitch>
void Switch(SimHost& host, CpuId /*cpu*/, bool on) {
  host.kernel().*kSwitch = on;
}

template <bool Gpus::Gpu::* kFault>
void FailLastGpu(SimHost& host, CpuId /*cpu*/, bool on) {
  if (host.gpus().size() > 0) host.gpus()[host.gpus().size() - 1].*kFault = on;
}

constexpr auto kFaultKinds = std::to_array<FaultKind>({
    {"eio", FailAccesses},
    {"core_counters_taken", TakeCounters<0xC0010200, 6, 0x4100C0>},
    {"umc_counters_taken", TakeCounters<0xC0010800, 4, 0x80000005>},
    {"fabric_counters_taken", TakeCounters<0xC0010240, 4, 0x4001C7>},
    {"spike", Spike},
    {"global_control_cleared", ClearGlobalControl},
    {"umc_saturated", Saturate},
    {"silent_memory", SilenceMemory},
    {"offline", [](SimHost& host, CpuId cpu, bool on) { host.SetOnline(cpu, !on); }},
    {"nmi_watchdog", [](SimHost& host, CpuId /*cpu*/, bool on) { host.SetNmiWatchdog(on); }},
    {"likwid_lock", GiveLikwidLock},
    {"profiler", RunProfiler},
    {"profiled_process", ProfileProcess},
    {"no_bpf", Switch<&Kernel::refuses_bpf>},
    {"irperf_off", SwitchIrperfOff},
    {"perf_paranoid", BeParanoid},
    {"no_perf", Withhold<&PerfOptions::present>},
    {"no_uncore_module", Withhold<&PerfOptions::uncore_loaded>},
    {"no_msr_module", RefuseOpen<ENOENT>},
    {"no_msr_permission", RefuseOpen<EACCES>},
    {"lockdown", Switch<&Kernel::lockdown>},
    {"msr_writes_off", Switch<&Kernel::msr_writes_off>},
    {"resctrl_unavailable",
     [](SimHost& host, CpuId cpu, bool on) { host.resctrl().SetUnavailable(cpu, on); }},
    {"resctrl_false_wrap", WrapResctrlFalsely},
    {"resctrl_groups_removed", RemoveResctrlGroups},
    {"resctrl_cpus_taken", MakeResctrlGroup<false, false>},
    {"resctrl_tasks_taken", MakeResctrlGroup<true, false>},
    {"resctrl_control_group", MakeResctrlGroup<false, true>},
    {"resctrl_events_reset", ResetResctrlEvents},
    {"resctrl_locked", [](SimHost& host, CpuId /*cpu*/, bool on) { host.resctrl().locked = on; }},
    {"no_core_energy_pmu", Withhold<&PerfOptions::knows_core_energy>},
});

constexpr auto kGpuFaultKinds = std::to_array<FaultKind>({
    {"gpu_lost", FailLastGpu<&Gpus::Gpu::is_lost>},
    {"gpu_hang", FailLastGpu<&Gpus::Gpu::hangs>},
    {"gpu_crash", FailLastGpu<&Gpus::Gpu::crashes>},
    {"no_gpu_driver", [](SimHost& host, CpuId /*cpu*/, bool on) { host.gpus().has_driver = !on; }},
});

}  // namespace

absl::Span<const FaultKind> FaultKinds() { return kFaultKinds; }
absl::Span<const FaultKind> GpuFaultKinds() { return kGpuFaultKinds; }

}  // namespace rooflined::sim
