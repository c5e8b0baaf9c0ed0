#include "daemon/records/step_run.h"

#include <algorithm>
#include <utility>

#include "common/base/cpu_list.h"
#include "common/model/timestamp.h"
#include "common/slurm/job_id.h"
#include "daemon/records/figures.h"
#include "daemon/records/memory_use.h"
#include "daemon/records/usage_codec.h"

namespace rooflined {
namespace {

// A run can keep hundreds of steps, so each has a shorter timeline than the run itself.
constexpr std::size_t kMostPointsOfStep = 64;

}  // namespace

StepRun::StepRun(const std::string& id, RunUsage usage, Instant start, const Moment& now)
    : usage_(std::move(usage)),
      timeline_(kMostPointsOfStep),
      start_(start),
      last_running_(now.time) {
  record_.set_step_id(id);
  *record_.mutable_start_time() = ToTimestamp(now.WallAt(start));
}

StepRun::StepRun(const store::v1::Step& stored, WorkloadId id, Instant job_start)
    : record_(stored.record()),
      checkpoint_(stored.checkpoint()),
      usage_(id, InheritedUsage(checkpoint_.usage())),
      groups_(record_, *usage_.total()),
      timeline_(kMostPointsOfStep, record_.timeline()),
      start_(job_start + FromSeconds(stored.start_seconds())),
      last_running_(start_ + FromSeconds(record_.elapsed_seconds())),
      has_ended_(record_.state() == v1::JOB_STATE_FINISHED) {
  record_.clear_timeline();
  checkpoint_.clear_usage();
}

bool StepRun::HasFolder(absl::Span<const std::uint64_t> ids) const {
  return std::ranges::find_first_of(ids, checkpoint_.folder_ids()) != ids.end();
}

void StepRun::OnCgroupSeen(const StepCgroup& cgroup, const JobCgroup& job, bool running,
                           Instant since, Instant now) {
  checkpoint_.mutable_folder_ids()->Assign(cgroup.folder_ids.begin(), cgroup.folder_ids.end());
  checkpoint_.set_in_cgroup(cgroup.has_tasks);
  if (!running) return Stop(now);
  const std::vector<CpuId>& cpus = cgroup.cpus.empty() ? job.cpus : cgroup.cpus;
  if (usage_.Start(
          {.cpus = cpus, .cgroup = cgroup.cgroup, .cgroup_path = job.path + "/step_" + cgroup.id},
          since, now))
    record_.set_cpus(FormatCpuList(cpus));
}

void StepRun::SetRemainderRunning(bool running, Instant now) {
  has_ended_ = false;
  checkpoint_.set_in_cgroup(running);
  running ? void(usage_.Start({}, now, now)) : Stop(now);
}

void StepRun::Stop(Instant now) {
  if (usage_.Stop()) last_running_ = now;
}

void StepRun::End(Instant now) {
  Stop(now);
  checkpoint_.set_in_cgroup(false);
  has_ended_ = true;
}

void StepRun::AddUnwatched(double seconds) {
  if (checkpoint_.in_cgroup()) usage_.AddUnwatched(seconds, /*cpus=*/0);
}

void StepRun::AddSummedStep(const Usage& usage) {
  usage_.Add(usage);
  record_.set_summed_steps(record_.summed_steps() + 1);
}

void StepRun::OnMemory(const JobMemory& memory, Instant now) {
  AddMemory(memory, ToSeconds(now - start_), record_, checkpoint_);
}

void StepRun::OnSweep(const Snapshot& snapshot) {
  // The summed steps' usage arrives in lumps, at their ends, so it has no timeline.
  if (!usage_.running() || id() == kSummedStepId) return;
  const auto total = usage_.TotalIn(*snapshot.usages);
  if (!total) return;
  timeline_.Add(ToSeconds(snapshot.time - start_), *total);
  groups_.Add(*total);
}

store::v1::Step StepRun::Save(const v1::JobRecord& job, Instant job_start, const NodeFacts& node,
                              Instant now) const {
  store::v1::Step stored;
  stored.set_start_seconds(ToSeconds(start_ - job_start));
  *stored.mutable_checkpoint() = checkpoint_;
  const Usage& usage = *usage_.total();
  *stored.mutable_checkpoint()->mutable_usage() = EncodeUsage(usage);

  v1::JobRecord& record = *stored.mutable_record() = record_;
  const double elapsed = ToSeconds((usage_.running() ? now : last_running_) - start_);
  const bool is_sum = id() == kSummedStepId;
  record.set_state(has_ended_ ? v1::JOB_STATE_FINISHED : job.state());
  record.set_elapsed_seconds(elapsed);
  record.set_running_seconds(is_sum ? usage.running_seconds
                                    : std::min(usage.running_seconds, elapsed));
  record.clear_end_time();
  if (has_ended_)
    *record.mutable_end_time() =
        ToTimestamp(FromTimestamp(record.start_time()) + absl::Seconds(elapsed));
  FillFigures(usage, node, record);
  groups_.Fill(usage, record);
  if (record.has_memory_used_bytes()) FillMemoryCoverage(checkpoint_, record);
  record.set_cores(record.cpus().empty() ? MeanCores(usage) : CountCores(record.cpus(), node));
  if (!is_sum) *record.mutable_timeline() = timeline_.ToProto(elapsed, usage);
  return stored;
}

}  // namespace rooflined
