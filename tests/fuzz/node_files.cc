// Fuzzes the parsers of what the kernel and Slurm write: sysfs, resctrl, cgroups and the hooks'
// input.

#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "common/base/file_descriptor.h"
#include "common/resctrl/counter.h"
#include "common/slurm/gres.h"
#include "common/slurm/job_id.h"
#include "daemon/app/collectors.h"
#include "daemon/collectors/resctrl/setup.h"
#include "daemon/engine/engine.h"
#include "daemon/gpu_reader/amdgpu.h"
#include "daemon/sim/scenario.h"
#include "daemon/workloads/cgroups/memory_watcher.h"
#include "daemon/workloads/slurm/slurm_scheduler.h"
#include "tests/fuzz/fuzz.h"

namespace rooflined::test {
namespace {

void ListFiles(Host& host, const std::string& path, std::vector<std::string>& files) {
  if (host.ReadFile(path).ok()) files.push_back(path);
  for (const std::string& name : host.ListDirectory(path).value_or(std::vector<std::string>{}))
    ListFiles(host, std::filesystem::path(path) / name, files);
}

// A resctrl in which every file has the same text.
class UniformResctrl final : public resctrl::FileSystem {
 public:
  explicit UniformResctrl(absl::string_view text) : text_(text) {}

  resctrl::MountState state() override { return resctrl::MountState::kMountedBySite; }
  absl::Status Mount() override { return {}; }
  absl::Status Unmount() override { return {}; }
  // The first byte chooses the kinds of files that are missing, which selects the kernel's
  // interface.
  absl::StatusOr<std::string> Read(const std::string& path) override {
    if (absl::StrContains(path, "mon_features"))
      return "mbm_total_bytes\nmbm_local_bytes\n" + text_;
    if (text_.empty() || absl::StrContains(path, text_[0] % 2 == 0 ? "assign" : "_bytes_config"))
      return absl::NotFoundError("");
    return text_.substr(1);
  }
  absl::Status Write(const std::string& /*path*/, absl::string_view /*text*/) override {
    return {};
  }
  absl::StatusOr<std::vector<std::string>> ListDirectories(const std::string& /*path*/) override {
    return std::vector<std::string>{"mon_L3_00"};
  }
  absl::Status MakeGroup(const std::string& /*path*/) override { return {}; }
  absl::Status RemoveGroup(const std::string& /*path*/) override { return {}; }
  absl::StatusOr<std::shared_ptr<void>> TryLock() override { return nullptr; }

 private:
  std::string text_;
};

}  // namespace

// The first two bytes choose one file of a node's sysfs or procfs, and the rest is its content.
void FuzzSysfs(absl::string_view text) {
  if (text.size() < 2) return;
  sim::Model model = sim::BuiltInModel("genoa-9124-1umc").value();
  model.sockets.front().cores = 2;
  model.gpus = 1;
  model.gpu_model = sim::GpuModel::kMi300a;
  sim::SimHost host(model, sim::Clock::kVirtual);
  std::vector<std::string> files;
  for (const char* folder : {"/sys", "/proc"}) ListFiles(host, folder, files);
  const std::size_t choice =
      256 * static_cast<unsigned char>(text[0]) + static_cast<unsigned char>(text[1]);
  internal::v1::GpuReport report;
  report.set_pci_address(host.gpus()[0].pci_address);
  for (const std::string& path : {files[choice % files.size()],
                                  "/sys/bus/pci/devices/" + report.pci_address() + "/gpu_metrics"})
    host.ReplaceFile(path, text.substr(2)).IgnoreError();
  ReadAmdGpu(host, report);
  Require(report.has_fault() != (report.readings_size() > 0), "a GPU has a reading or a fault");

  const auto machine = DiscoverMachine(host);
  if (!machine.ok()) return;
  const SamplingSettings settings{.access = Access::kPerf};
  Engine engine(host, *machine, settings, MakeCollectors({host, settings}));
  host.Advance(std::chrono::seconds(1));
  engine.Sweep();
}

void FuzzResctrl(absl::string_view text) {
  UniformResctrl files(text);
  const auto events = resctrl::ReadEvents(files);
  resctrl::HasCounters(files, "");
  resctrl::Counter counter(files, "", 0, events.value_or(resctrl::Events{.masks = {1, 2}}).masks);
  Require(counter.Read().bytes == std::array{0.0, 0.0}, "files that do not change count nothing");
}

// The text is the file in which a crashed daemon has left resctrl's earlier settings.
void FuzzResctrlRecord(absl::string_view text) {
  constexpr absl::string_view kPath = "/run/rooflined/resctrl";
  sim::Model model = sim::BuiltInModel("genoa-9124-1umc").value();
  model.sockets.front().cores = 2;
  sim::SimHost host(model, sim::Clock::kVirtual);
  Require(host.resctrl().Mount().ok() && resctrl::Prepare(host, {}).ok(), "resctrl is prepared");
  Require(host.ReadFile(kPath).ok() && host.ReplaceFile(kPath, text).ok(), "a file");
  const bool is_put_back = resctrl::PutBack(host).ok();
  Require(is_put_back != host.ReadFile(kPath).ok(), "the file stays until it has been put back");
}

// Each file of a job's cgroup, and of one of its processes, gets the text.
void FuzzCgroupFiles(absl::string_view text) {
  static const std::string kRoot = std::filesystem::temp_directory_path() / "cgroup";
  const std::string job = kRoot + "/job_1";
  for (const char* file :
       {"cgroup.events", "cpuset.cpus", "step_0/user/cpuset.cpus", "memory.events", "memory.max",
        "memory.peak", "memory.stat", "memory.oom_control", "memory.limit_in_bytes",
        "memory.max_usage_in_bytes", "../7/stat", "../7/status", "../7/cmdline", "../uptime",
        "../vmstat"})
    Require(ReplaceWholeFile(job + "/" + file, text, 0600).ok(), "a file");
  for (const char* folder : {"/step_0/slurm", "/step_0/user/task_0"})
    Require(ReplaceWholeFile(job + folder + "/cgroup.procs", "7\n", 0600).ok(), "a file");
  CgroupScan scan;
  const std::unique_ptr<Scheduler> slurm = MakeSlurmScheduler("");
  slurm->Read(job, scan);
  slurm->Inspect(job, kRoot);
  for (const bool is_v1 : {false, true}) MemoryWatcher(kRoot).Read({{job, {.is_v1 = is_v1}}}, {});
}

// The text is a gres.conf, a job's name, and the value of each variable of the hooks.
void FuzzSlurmText(absl::string_view text) {
  v1::GpuAllocation allocation;
  ReadGpuOrder(text, "n1", allocation);
  if (const auto name = ParseJobName(text); name.ok()) Require(!name->job_id.empty(), "an id");
  const std::string value(text);
  const Environment environment = [&](absl::string_view name) -> const char* {
    if (name == "SLURM_CONF") return "/nonexistent/slurm.conf";
    return name == "SLURM_JOB_ID" ? "1" : value.c_str();
  };
  ReadGpuAllocation(environment);
  ReadPrologEnvironment(environment).IgnoreError();
  ReadEpilogEnvironment(environment).IgnoreError();
}

}  // namespace rooflined::test
