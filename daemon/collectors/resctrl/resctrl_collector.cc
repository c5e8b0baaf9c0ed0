#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <absl/strings/str_cat.h>

#include "common/base/log.h"
#include "common/base/system_error.h"
#include "common/pmu/generations.h"
#include "daemon/collectors/collector.h"
#include "daemon/collectors/resctrl/monitor.h"
#include "daemon/collectors/resctrl/setup.h"

namespace rooflined {

namespace resctrl {
namespace {

// How often to look at resctrl again while no workload needs it, or while it cannot be used.
constexpr Duration kCheckInterval = std::chrono::minutes(1);

constexpr const char* kUseTheUnit =
    "start rooflined with the systemd unit that it comes with, or as root";

Fault Unusable(const absl::Status& error) {
  const std::string detail = absl::StrCat("resctrl cannot be used: ", error.message());
  if (absl::IsPermissionDenied(error) || ErrnoOf(error) == EROFS)
    return {Cause::kPermission, detail, kUseTheUnit};
  if (absl::IsNotFound(error))
    return {Cause::kUnsupported, detail,
            "check that it is mounted, and the kernel's boot option rdt="};
  return {Cause::kCountersInUse, detail, "look for another tool that uses resctrl, such as pqos"};
}

// Collects the memory traffic of L3 caches, and of workloads' parts of them, from Linux's resctrl.
class ResctrlCollector final : public Collector {
 public:
  explicit ResctrlCollector(const CollectorContext& context)
      : host_(context.host), settings_(context.settings.resctrl), models_(context.settings.models) {
    // Mount only at the start. If resctrl is unmounted later, an administrator wanted that.
    if (settings_.enabled && host_.resctrl().state() == MountState::kUnmounted)
      mounted_ = host_.resctrl().Mount();
    Check();
  }

  ~ResctrlCollector() override {
    if (!settings_.enabled) return;
    monitor_.reset();
    if (const absl::Status status = PutBack(host_); !status.ok() && prepared_.ok())
      Log(LogLevel::kWarning, absl::StrCat("cannot put resctrl back: ", status.message()));
    // This fails under the systemd unit, where root unmounts it afterwards.
    UnmountIfOurs(host_.resctrl()).IgnoreError();
  }

  void Collect(SampleBatch& batch) override {
    machine_ = batch.machine;
    const bool intact = !monitor_ || monitor_->AddSamples(batch);
    if (!batch.is_sweep) return;
    const ModelSettings* configured = FindModel(models_, machine_->processor);
    const ModelSettings model = configured != nullptr ? *configured : ModelSettings{};
    const WriteBackCharge charge = model.write_backs_charged_to;
    batch.cache_counting = {
        .charges_writer = charge == WriteBackCharge::kWriter,
        // No source says whether Zen 2 and 3 count write-backs.
        .counts_write_backs = !kZen2And3.Has(machine_->processor.microarchitecture),
        .is_tested = charge != WriteBackCharge::kUnknown,
        .counts_reads_from_other_caches = model.counts_reads_from_other_caches,
        .delay = host_.Now() - batch.time};

    if (!intact || !IsNeeded()) monitor_.reset();
    if (!monitor_ && (!intact || host_.Now() >= next_check_)) Check();
    if (!monitor_ || !assigned_.ok() || monitor_->is_waiting()) Follow();
    AddFaults(charge, batch.attribution_faults);
  }

  void Reload(const SamplingSettings& settings) override { models_ = settings.models; }

  void OnCpusets(const std::shared_ptr<const Cpusets>& cpusets) override {
    cpusets_ = cpusets;
    if (!monitor_ && !fault_ && IsNeeded()) Check();
    if (machine_) Follow();
  }

  SourceSet replaces() const override {
    SourceSet sources;
    sources[Source::kDramFills] = !fault_ && SplitsTraffic();
    return sources;
  }

 private:
  bool SplitsTraffic() const { return TrafficOf(events_.masks, {}).writes.has_value(); }

  // Each read of a count interrupts a CPU, so they are read only while a workload can use them.
  bool IsNeeded() const { return cpusets_->IsDivided(); }

  // Finds out whether resctrl can be used, and what its events count. There must be no monitor.
  void Check() {
    next_check_ = host_.Now() + kCheckInterval;
    assigned_ = absl::OkStatus();
    fault_ = [&]() -> std::optional<Fault> {
      if (!settings_.enabled)
        return Fault{Cause::kResctrlOff, "resctrl is switched off", "set resctrl.enabled = true"};
      const MountState state = host_.resctrl().state();
      if (state == MountState::kUnsupported) {
        return Fault{Cause::kUnsupported, "the kernel offers no resctrl",
                     "use a kernel with CONFIG_X86_CPU_RESCTRL; a virtual machine has none"};
      }
      if (state == MountState::kUnmounted) {
        return Fault{
            Cause::kPermission,
            absl::StrCat("resctrl is not mounted", mounted_.ok() ? "" : ": ", mounted_.message()),
            kUseTheUnit};
      }
      // Set the events only once, so as not to fight another tool that sets them later.
      if (!prepared_.ok()) prepared_ = Prepare(host_, settings_);
      const auto events = ReadEvents(host_.resctrl());
      if (!events.ok()) return Unusable(events.status());
      events_ = *events;
      if (TrafficOf(events_.masks, {}).both) return std::nullopt;
      return Unusable(
          absl::FailedPreconditionError("its events are set to count only a part of the traffic"));
    }();
  }

  // Starts the monitor if it is needed, and gives the workloads their groups.
  void Follow() {
    if (!monitor_ && !fault_ && IsNeeded()) {
      auto started = Monitor::Start(host_.resctrl(), events_, machine_, host_.Now());
      if (!started.ok()) fault_ = Unusable(started.status());
      if (started.ok()) monitor_ = *std::move(started);
    }
    if (monitor_) assigned_ = monitor_->Assign(*cpusets_);
  }

  Fault SumOnly() const {
    const std::string detail = "resctrl counts only the sum of a job's reads and writes";
    if (events_.interface == EventInterface::kFixed)
      return {Cause::kSumOnly, detail, "none, except on Zen 4 and 5: use Linux 6.3 or later there"};
    if (!prepared_.ok())
      return {Cause::kSumOnly, absl::StrCat(detail, ": ", prepared_.message()), kUseTheUnit};
    return {Cause::kSumOnly, detail + ", as the site or another tool has set its events",
            "set resctrl.take_over = true if no other tool depends on them, and restart rooflined"};
  }

  void AddFaults(WriteBackCharge charge, std::vector<Fault>& faults) const {
    if (fault_) return faults.push_back(*fault_);
    if (!SplitsTraffic()) faults.push_back(SumOnly());
    if (!assigned_.ok()) {
      faults.push_back({Cause::kNoGroups,
                        absl::StrCat("a job on a part of an L3 cache has no resctrl group: ",
                                     assigned_.message()),
                        Unusable(assigned_).remedy});
    }
    if (charge != WriteBackCharge::kUnknown) return;
    faults.push_back(
        {Cause::kWriteBacksUnknown,
         "jobs that share an L3 cache get only a range for their writes, because it is not "
         "known whom this CPU charges for write-backs",
         "run 'rooflinectl selftest' as root on an idle node, and add the setting that it prints"});
  }

  Host& host_;
  const ResctrlSettings settings_;
  std::vector<ModelSettings> models_;
  std::shared_ptr<const Machine> machine_;
  std::shared_ptr<const Cpusets> cpusets_ = std::make_shared<const Cpusets>();
  // The results of the last attempts to mount resctrl, to set its events, and to assign groups.
  absl::Status mounted_, prepared_ = absl::UnknownError("not tried yet"), assigned_;
  // Why resctrl cannot be used at all.
  std::optional<Fault> fault_;
  Events events_;
  Instant next_check_;
  std::unique_ptr<Monitor> monitor_;
};

}  // namespace
}  // namespace resctrl

std::unique_ptr<Collector> MakeResctrlCollector(const CollectorContext& context) {
  return std::make_unique<resctrl::ResctrlCollector>(context);
}

}  // namespace rooflined
