#include "daemon/attribution/attribution.h"

#include <algorithm>
#include <utility>

#include "common/model/accumulator.h"
#include "daemon/attribution/apportioner.h"
#include "daemon/attribution/energy_shares.h"
#include "daemon/attribution/saturation.h"
#include "daemon/attribution/socket_shares.h"

namespace rooflined {
namespace {

// The longest allowed delay between noticing a new workload (such as a job) and first reading its
// CPUs' counters. After a longer delay, the time since its start is recorded as not measured.
constexpr Duration kLatestFirstRead = std::chrono::milliseconds(500);

// How long the events that only jobs need are still counted after the last such job. Each change of
// the events reprograms every CPU, so it should not happen with every job.
constexpr Duration kLingerTime = std::chrono::minutes(10);

// Adds up one metric's samples. A CPU that has no count and has just come online or gone offline
// gets kHotplug as its reason.
Accumulator SumOf(const CpuSamples& samples, Metric metric) {
  Accumulator sum;
  for (const CpuId cpu : samples.cpus()) {
    const Sample& sample = samples.Of(cpu, metric);
    const bool hotplugged = !sample.known() && samples.batch().cpus[Number(cpu)].hotplugged;
    sum.Add(hotplugged ? Sample{.gap = Gap::kHotplug} : sample);
  }
  return sum;
}

bool Runs(const EffectiveCpuset* cpuset) {
  return cpuset != nullptr && cpuset->isolation != Isolation::kNotRunning;
}

}  // namespace

Attribution::Attribution(const std::shared_ptr<const Machine>& machine) : machine_(machine) {
  cores_.SetMachine(*machine);
  layout_.Update(*machine);
  for (const Source source : NodeWideSources()) intervals_.emplace_back(source, layout_);
}

void Attribution::SetCpusets(std::shared_ptr<const Cpusets> cpusets, Instant now) {
  for (auto& [id, entry] : workloads_) {
    const EffectiveCpuset* next = &cpusets->Of(id);
    // A step that has the job's remaining CPUs runs only while there are any.
    if (!Runs(entry.cpuset) && Runs(next)) entry.usage.through = now;
    entry.cpuset = next;
  }
  cpusets_ = std::move(cpusets);
}

Usage* Attribution::MutableUsage(WorkloadId id) {
  const auto found = workloads_.find(id);
  if (found == workloads_.end()) return nullptr;
  found->second.published.reset();
  return &found->second.usage;
}

GpuAttribution::UsageOf Attribution::GpuUsageOf() {
  return [this](WorkloadId id) {
    Usage* usage = MutableUsage(id);
    return usage != nullptr ? &usage->gpus : nullptr;
  };
}

// Starts a step with all that its job has used so far. Its time has been the job's, so it has no
// gap.
void Attribution::Inherit(WorkloadId step, Entry& entry) {
  const auto job = workloads_.lower_bound({.key = step.key});
  if (job->first.is_step()) return;
  entry.usage = job->second.usage;
  entry.undivided = job->second.undivided;
  for (Interval& interval : intervals_) interval.CopyClaim(job->first, step);
}

void Attribution::SetWorkloads(const SampleBatch& batch, const std::vector<Workload>& workloads,
                               std::shared_ptr<const Cpusets> cpusets) {
  std::erase_if(workloads_, [&](const auto& each) { return !cpusets->Has(each.first); });
  for (const Workload& workload : workloads) {
    const auto [found, is_new] = workloads_.try_emplace(workload.id);
    Entry& entry = found->second;
    if (is_new && workload.inherits_usage) Inherit(workload.id, entry);

    if (!is_new && entry.usage.revision == workload.revision) continue;
    entry.usage.revision = workload.revision;
    entry.all_cpus = workload.cpus;
    entry.published.reset();
    if (Runs(entry.cpuset)) continue;
    entry.usage.through = batch.time;
    // If the workload (such as a job) ran before this first read of its CPUs' counters, record that
    // time as not measured. That is so if it has already stopped, was noticed only after it
    // started, or this read came too long after it was noticed.
    if (!workload.id.is_remainder() && (!workload.running || workload.started < workload.noticed ||
                                        batch.time - workload.noticed > kLatestFirstRead)) {
      const std::size_t cpus = (workload.cpus.empty() ? machine_->cpus : workload.cpus).size();
      entry.usage.AddUnwatched(ToSeconds(batch.time - workload.started), static_cast<double>(cpus));
    }
  }

  SetCpusets(std::move(cpusets), batch.time);
  gpus_.SetWorkloads(batch, workloads, GpuUsageOf());
}

void Attribution::MarkUnwatched() {
  gpus_.MarkUnwatched();
  for (auto& [id, entry] : workloads_) {
    if (Runs(entry.cpuset)) entry.unwatched = true;
  }
}

SourceSet Attribution::Needless(const SourceSet& replaced, Instant now) {
  if (cpusets_->IsDivided() && machine_->sockets.size() > 1)
    needs_locality_until_ = now + kLingerTime;
  if (!cpusets_->workloads.empty()) has_jobs_until_ = now + kLingerTime;
  SourceSet needless;
  needless[Source::kDramFills] = replaced[Source::kDramFills] && !traffic_.needs_fills(now);
  // The remote fills also show a job's remote reads. They are counted for that alone only where
  // they take a counter that the other fills have left free, and that the precision does not need.
  const bool shows_remote_reads = machine_->sockets.size() > 1 && now < has_jobs_until_ &&
                                  machine_->processor.microarchitecture != Microarchitecture::kZen5;
  needless[Source::kRemoteFills] =
      needless[Source::kDramFills] ? !shows_remote_reads : now >= needs_locality_until_;
  needless[Source::kPrecision] = now >= has_jobs_until_;
  return needless;
}

void Attribution::Add(const SampleBatch& batch, std::shared_ptr<const Cpusets> cpusets) {
  if (batch.machine != machine_) {
    layout_.Update(*batch.machine);
    for (Interval& interval : intervals_) interval.Resize();
  }
  AddCpus(batch);
  gpus_.Add(batch, GpuUsageOf());
  for (Interval& interval : intervals_) interval.AddSharedUnits(batch, *cpusets_);
  if (batch.is_sweep) DivideIntervals(batch);
  if (batch.machine != machine_) FollowHotplug(batch, std::move(cpusets));
}

void Attribution::AddCpus(const SampleBatch& batch) {
  const CgroupShares shares(batch, *cpusets_);
  std::vector<bool> is_owned(batch.cpus.size());
  // A job's steps follow it in `workloads_`, and the step that gets the remainder comes last. If
  // that step shares CPUs, these are its samples: the job's, less those of the other steps so far.
  std::optional<CpuSamples> remainder;
  for (auto& [id, entry] : workloads_) {
    const EffectiveCpuset& cpuset = *entry.cpuset;
    if (!Runs(&cpuset) || !batch.cpus[Number(cpuset.cpus.front())].read) continue;
    if (id.is_remainder() && cpuset.is_shared()) {
      AddToWorkload(remainder.value(), id, entry);
      continue;
    }
    const CpuSamples samples =
        cpuset.is_shared() ? shares.OfTasks(id, cpuset) : shares.OfCpus(cpuset.cpus);
    AddToWorkload(samples, id, entry);
    if (id.is_step()) {
      if (remainder) remainder->Subtract(samples);
      continue;
    }
    const auto [first, last] = cpusets_->StepsOf(id);
    const bool has_shared_steps =
        std::any_of(first, last, [](const auto& step) { return step.second.is_shared(); });
    remainder = has_shared_steps ? std::optional(samples) : std::nullopt;
    for (const CpuId cpu : cpuset.cpus)
      is_owned[Number(cpu)] = is_owned[Number(cpu)] || !cpuset.is_shared();
  }
  const CpuSamples rest = shares.OfCpus(batch.read_cpus);
  for (const CpuId cpu : batch.read_cpus) AddToNode(rest, cpu, is_owned[Number(cpu)]);
}

void Attribution::AddToNode(const CpuSamples& rest, CpuId cpu, bool is_owned) {
  const SampleBatch& batch = rest.batch();
  const double span = ToSeconds(batch.cpus[Number(cpu)].span);
  node_counts_.cpu_seconds += span;
  for (const Metric metric : PerCpuMetrics()) {
    const Sample& sample = batch.Of(cpu, metric);
    if (!sample.counted()) continue;
    node_counts_.amounts[metric] += sample.amount;
    if (!is_owned) unattributed_[metric] += rest.Of(cpu, metric).amount;
    const Source source = SourceOf(metric);
    if (metric == MetricsOf(source).front()) node_counts_.counted_cpu_seconds[source] += span;
  }
  for (Interval& interval : intervals_) interval.AddCpu(batch, cpu, is_owned);
}

void Attribution::AddToWorkload(const CpuSamples& samples, WorkloadId id, Entry& entry) {
  const SampleBatch& batch = samples.batch();
  Usage& usage = entry.usage;
  const double seconds = ToSeconds(batch.time - std::exchange(usage.through, batch.time));
  entry.published.reset();
  usage.running_seconds += seconds;

  std::optional<Gap> gap;
  if (std::exchange(entry.unwatched, false)) gap = Gap::kNotWatched;
  SourceSet complete;
  for (const Source source : OwnCpuSources())
    complete[source] = AddSource(samples, source, seconds, gap, id, entry);
  if (!gap && entry.cpuset->is_shared() && !complete[Source::kCpuActive])
    gap = WhyUndivided(*entry.cpuset);
  if (!gap) {
    entry.cpuset->is_shared() ? cores_.AddShared(samples, seconds, usage)
                              : cores_.AddOwned(samples, seconds, usage);
  }

  if (!gap && GainedCpu(batch, entry)) gap = Gap::kHotplug;
  for (Interval& interval : intervals_) {
    usage.sources[interval.source].pending += seconds;
    interval.AddWorkload(samples, *cpusets_, id, seconds, gap, complete[Source::kFlops]);
  }
}

// Whether one of the workload's CPUs has come online during the batch's interval. That CPU is not
// yet in `entry.cpuset`, so a sum over the cpuset may miss some of the workload's work.
bool Attribution::GainedCpu(const SampleBatch& batch, const Entry& entry) const {
  return batch.machine != machine_ &&
         std::ranges::any_of(
             entry.all_cpus.empty() ? batch.read_cpus : entry.all_cpus, [&](CpuId cpu) {
               return Number(cpu) < batch.cpus.size() && batch.cpus[Number(cpu)].hotplugged &&
                      !machine_->IsOnline(cpu);
             });
}

bool Attribution::AddSource(const CpuSamples& samples, Source source, double seconds,
                            std::optional<Gap> gap, WorkloadId id, Entry& entry) {
  Usage& usage = entry.usage;
  std::optional<Gap> incomplete;
  Accumulator sum;
  for (const Metric metric : MetricsOf(source)) {
    sum = SumOf(samples, metric);
    if (!sum.complete()) incomplete = sum.gap();
    if (GainedCpu(samples.batch(), entry)) incomplete = Gap::kHotplug;
    if (!incomplete) usage.bounds[metric] += sum.amount();
    if (!id.is_step() && (gap || incomplete)) unattributed_[metric] += sum.amount();
    if (gap) continue;
    if (incomplete) {
      usage.partial[metric] += sum.amount(Method::kExact);
    } else {
      for (const Method method : AllOf<Method>())
        usage.amounts[method][metric] += sum.amount(method);
    }
  }

  SourceUsage& time = usage.sources[source];
  const double cpu_seconds = seconds * static_cast<double>(entry.cpuset->cpus.size());
  if (!incomplete) time.bounded += cpu_seconds;
  if (incomplete == WhyUndivided(*entry.cpuset)) {
    time.pending += cpu_seconds;
    entry.undivided = *incomplete;
  } else if (incomplete || gap) {
    time.gaps[incomplete ? *incomplete : *gap] += cpu_seconds;
  } else {
    const auto count = static_cast<double>(samples.cpus().size());
    for (const Method method : AllOf<Method>())
      time.covered[method] += cpu_seconds * sum.counted(method) / count;
    time.covered[Method::kExact] += cpu_seconds * sum.idle() / count;
    time.counted_seconds += sum.known_seconds() / count;
  }
  return !incomplete;
}

void Attribution::DivideIntervals(const SampleBatch& batch) {
  BoundUndividedWorkloads();
  const auto usage_of = [&](WorkloadId id) { return MutableUsage(id); };
  for (Interval& interval : intervals_) {
    const MetricRow& row = RowOf(interval.source);
    if ((row.coarse && !batch.divides_coarse_metrics) || !interval.complete()) continue;
    Division division = row.share == ShareRule::kTraffic  ? traffic_.Divide(interval)
                        : row.share == ShareRule::kEnergy ? DivideEnergy(interval)
                                                          : DivideBySocket(interval);
    const Amounts rest = Apportion(interval, division, usage_of);
    for (const Metric metric : MetricsOf(interval.source)) unattributed_[metric] += rest[metric];
    if (row.share == ShareRule::kTraffic) AddSaturation(interval, batch, usage_of);
    idle_joules_ += division.idle_joules;
    interval.Restart();
  }
}

// The bound is the whole node's count, because that of the shared CPUs would show a neighbour's
// work.
void Attribution::BoundUndividedWorkloads() {
  const NodeCounts node = std::exchange(node_counts_, {});
  for (auto& [id, entry] : workloads_) {
    for (const Source source : OwnCpuSources()) {
      SourceUsage& time = entry.usage.sources[source];
      if (time.pending == 0) continue;
      const double counted = node.counted_cpu_seconds[source] / node.cpu_seconds;
      time.bounded += time.pending * counted;
      time.gaps[counted > 0 ? entry.undivided : Gap::kNotCounted] += std::exchange(time.pending, 0);
      for (const Metric metric : MetricsOf(source))
        entry.usage.bounds[metric] += node.amounts[metric];
      entry.published.reset();
    }
  }
}

// Switches to the batch's topology after CPUs came online or went offline. If a workload (such as a
// job) gained a CPU, that CPU's interval is recorded as not measured, because part of it was not
// counted.
void Attribution::FollowHotplug(const SampleBatch& batch, std::shared_ptr<const Cpusets> cpusets) {
  for (auto& [id, entry] : workloads_) {
    for (const CpuId cpu : cpusets->Of(id).cpus) {
      if (std::ranges::binary_search(entry.cpuset->cpus, cpu)) continue;
      const double seconds =
          std::min(ToSeconds(batch.cpus[Number(cpu)].span), entry.usage.running_seconds);
      for (const Source source : OwnCpuSources())
        entry.usage.sources[source].gaps[Gap::kHotplug] += seconds;
      entry.published.reset();
    }
  }
  machine_ = batch.machine;
  cores_.SetMachine(*machine_);
  SetCpusets(std::move(cpusets), batch.time);
}

std::shared_ptr<const WorkloadUsages> Attribution::Publish() {
  WorkloadUsages usages{
      .unattributed = unattributed_, .idle_joules = idle_joules_, .cpusets = cpusets_};
  for (auto& [id, entry] : workloads_) {
    if (!entry.published) entry.published = std::make_shared<const Usage>(entry.usage);
    usages.workloads.emplace_hint(usages.workloads.end(), id, entry.published);
  }
  return std::make_shared<const WorkloadUsages>(std::move(usages));
}

}  // namespace rooflined
