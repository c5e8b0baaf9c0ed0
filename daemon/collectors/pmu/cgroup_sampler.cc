#include "daemon/collectors/pmu/cgroup_sampler.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <absl/strings/str_cat.h>

#include "daemon/collectors/pmu/validation.h"

namespace rooflined {
namespace {

constexpr Duration kStaysAttached = std::chrono::minutes(1);

// The sources that are divided, from the most important on. Each event makes a context switch
// slower.
constexpr std::array kDividedSources{Source::kFlops,     Source::kCpuActive,
                                     Source::kCycles,    Source::kInstructions,
                                     Source::kDramFills, Source::kRemoteFills};

// An account is read a moment before the CPU's sample, so it can cover that much more time.
constexpr double kMostExtraSeconds = 1;

Fault NoBpf(const absl::Status& error) {
  return {
      Cause::kSharedCpus,
      absl::StrCat("jobs or steps that share CPUs get no counts of their own: ", error.message()),
      "give the daemon CAP_BPF and a kernel with BTF, and restart it"};
}

}  // namespace

void CgroupSampler::Load() {
  if (counter_ || (fault_ && fault_->cause == Cause::kSharedCpus)) return;
  const std::vector<SharedPmu*> cores = pmus_.CorePmus(pmus_.machine()->cpus);
  if (std::ranges::none_of(
          cores, [](const SharedPmu* pmu) { return pmu->backend().access() == Access::kPerf; })) {
    fault_ = {Cause::kUnsupported,
              "jobs or steps that share CPUs get no counts of their own with the MSR backend",
              "set access = \"auto\", on a kernel whose perf supports this CPU"};
    return;
  }
  auto loaded = host_.LoadCgroupCounter();
  fault_ = loaded.ok() ? std::nullopt : std::optional(NoBpf(loaded.status()));
  if (loaded.ok()) counter_ = *std::move(loaded);
}

bool CgroupSampler::Count(const std::vector<CgroupId>& cgroups) {
  has_been_needed_ = true;
  if (!counter_) return false;
  absl::Status status = counter_->SetCgroups(cgroups);
  if (status.ok() && !is_attached_) status = counter_->Attach();
  is_attached_ = is_attached_ || status.ok();
  fault_ = status.ok() ? std::nullopt : std::optional(NoBpf(status));
  return status.ok();
}

void CgroupSampler::Prepare(const Cpusets& next) {
  const std::vector<CpuId> cpus = next.SharedCpus();
  if (cpus.empty()) return;
  // A new step is named only after the read. Before it, the step's counts are its job's.
  std::vector<CgroupId> both = cgroups_;
  for (const auto& [id, job] : next.workloads) {
    if (job.cgroup) both.push_back(*job.cgroup);
  }
  if (!Count(both)) return;
  std::vector<CpuId> added;
  for (const CpuId cpu : cpus) {
    if (shared_.try_emplace(cpu).second) added.push_back(cpu);
  }
  SetEvents(added);
}

void CgroupSampler::OnCpusets(const Cpusets& cpusets) {
  std::vector<CpuId> cpus = cpusets.SharedCpus();
  cgroups_ = cpusets.Cgroups();
  if (!shared_.empty()) last_needed_ = host_.Now();
  if (!cpus.empty() && !Count(cgroups_)) cpus.clear();
  std::erase_if(shared_, [&](const auto& entry) {
    if (std::ranges::binary_search(cpus, entry.first)) return false;
    counter_->SetEvents(entry.first, {}).IgnoreError();
    return true;
  });
  for (const CpuId cpu : cpus) shared_.try_emplace(cpu);
}

void CgroupSampler::SetEvents(const std::vector<CpuId>& cpus) {
  for (SharedPmu* pmu : pmus_.CorePmus(cpus)) {
    const auto shared = shared_.find(pmu->instance().cpus.front());
    if (shared == shared_.end()) continue;
    const std::vector<HeldEvent> held = pmu->HeldEvents();
    std::vector<PerfEvent*> handles;
    std::vector<const Event*>& events = shared->second.events = {};
    for (const Source source : kDividedSources) {
      const auto is_of_source = [&](const HeldEvent& each) { return each.set->source == source; };
      if (std::cmp_greater(handles.size() + std::ranges::count_if(held, is_of_source),
                           CgroupCounter::kMostEvents))
        continue;
      for (const HeldEvent& each : held) {
        if (!is_of_source(each)) continue;
        handles.push_back(each.handle);
        events.push_back(&each.set->events[each.index]);
      }
    }
    if (!counter_->SetEvents(shared->first, handles).ok()) events.clear();
  }
}

void CgroupSampler::Take(const SampleBatch& batch) {
  if (shared_.empty()) return;
  for (const CpuId cpu : batch.read_cpus) {
    const auto found = shared_.find(cpu);
    if (found == shared_.end()) continue;
    SharedCpu& shared = found->second;
    const bool was_complete = std::exchange(shared.is_complete, true);
    if (shared.events.empty()) continue;
    if (auto accounts = counter_->Take(cpu); accounts.ok() && was_complete)
      shared.taken = *std::move(accounts);
  }
}

void CgroupSampler::AddCountsOf(CpuId cpu, const SharedCpu& shared, double base_hertz,
                                SampleBatch& batch) {
  const auto& [accounts, failed] = *shared.taken;
  SourceSet& divided = batch.cpus[Number(cpu)].by_cgroup;
  for (const Event* event : shared.events) divided[SourceOf(event->metric)] = true;
  const std::size_t first = batch.cgroup_counts.size();
  for (const auto& account : accounts) batch.cgroup_counts.push_back({cpu, account.cgroup});
  for (std::size_t column = 0; column < shared.events.size(); ++column) {
    const Event& event = *shared.events[column];
    // The program cannot see that events were multiplexed or overwritten, but the sample shows it.
    const Sample& whole = batch.Of(cpu, event.metric);
    bool is_valid = !failed[column] && whole.counted() && whole.method == Method::kExact;
    for (std::size_t i = 0; is_valid && i < accounts.size(); ++i) {
      const auto count = static_cast<double>(accounts[i].counts[column]);
      is_valid = count <= event.limit * (whole.seconds + kMostExtraSeconds);
      Amounts& amounts = batch.cgroup_counts[first + i].amounts;
      const double amount = AmountOf(event, count, base_hertz);
      amounts[event.metric] += amount;
      if (event.part) amounts[*event.part] += amount;
    }
    if (!is_valid) divided[SourceOf(event.metric)] = false;
  }
}

void CgroupSampler::AddCounts(const std::function<double(SocketId)>& base_hertz,
                              SampleBatch& batch) {
  for (auto& [cpu, shared] : shared_) {
    if (!shared.taken) continue;
    AddCountsOf(cpu, shared, base_hertz(batch.Of(cpu, Metric::kActiveSeconds).entity.socket),
                batch);
    shared.taken.reset();
  }
  if (batch.is_sweep && fault_ && has_been_needed_) batch.attribution_faults.push_back(*fault_);
}

void CgroupSampler::FollowEvents(const SampleBatch& batch) {
  if (!shared_.empty()) return SetEvents(batch.read_cpus);
  if (!batch.is_sweep) return;
  // Load the program before it is needed, because loading takes too long to do when a job starts.
  Load();
  if (is_attached_ && batch.time - last_needed_ >= kStaysAttached) {
    counter_->Detach();
    is_attached_ = false;
  }
}

}  // namespace rooflined
