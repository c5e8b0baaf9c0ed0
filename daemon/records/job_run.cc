#include "daemon/records/job_run.h"

#include <algorithm>

#include "common/base/cpu_list.h"
#include "common/model/figure.h"
#include "common/model/timestamp.h"
#include "common/slurm/environment.h"
#include "daemon/records/figures.h"
#include "daemon/records/memory_use.h"
#include "daemon/records/usage_codec.h"

namespace rooflined {
namespace {

using store::v1::STEPS_LASTING;
using store::v1::STEPS_PASSING;

Duration Since(const google::protobuf::Timestamp& time, const Moment& now) {
  return std::max(absl::ToChronoNanoseconds(now.wall - FromTimestamp(time)), Duration{});
}

std::size_t CpuCountOf(const v1::JobRecord& record) {
  return ParseCpuList(record.cpus()).value_or(std::vector<CpuId>{}).size();
}

// Slurm creates a job's cgroup before it writes the cpuset. Within this time of a run's start, a
// cpuset that replaces none, or a wider one, is taken to be that first write.
constexpr Duration kLatestCpuset = std::chrono::seconds(60);

}  // namespace

JobRun::JobRun(RunKey key, Instant start, const Moment& now, const std::string& boot_id)
    : key_(key), usage_({.key = key}), start_(start), last_seen_(start), state_since_(start) {
  record_.set_state(v1::JOB_STATE_RUNNING);
  *record_.mutable_start_time() = ToTimestamp(now.WallAt(start));
  checkpoint_.set_boot_id(boot_id);
}

JobRun::JobRun(const StoredRun& stored, const Moment& now, const std::string& boot_id)
    : key_(stored.key),
      is_from_store_(true),
      record_(stored.record),
      checkpoint_(stored.checkpoint),
      usage_({.key = key_}, InheritedUsage(checkpoint_.usage())),
      groups_(record_, *usage_.total()),
      closed_(now.time),
      suspended_(FromSeconds(record_.suspended_seconds())),
      resumed_(!finished()),
      interrupted_(true),
      stale_figures_(stored.open),
      unsaved_(stored.open),
      unsaved_timeline_(false) {
  const Duration elapsed = FromSeconds(record_.elapsed_seconds());
  end_ = Instant(Duration(checkpoint_.start_nanoseconds())) + elapsed;
  // The stored monotonic times are invalid after a reboot, or if they lie in the future. Then use
  // the wall clock, although it may have been adjusted since the run was stored.
  if (checkpoint_.boot_id() != boot_id || end_ > now.time + std::chrono::milliseconds(1))
    end_ = now.time - Since(finished() ? record_.end_time() : checkpoint_.time(), now);
  state_since_ = end_ = std::min(end_, now.time);
  start_ = end_ - elapsed;
  last_seen_ = start_ + FromSeconds(checkpoint_.last_seen_seconds());
  if (resumed_) unwatched_since_ = end_;

  checkpoint_.clear_usage();
  if (checkpoint_.has_gpus()) gpus_ = std::make_shared<const v1::GpuAllocation>(checkpoint_.gpus());
  v1::Timeline timeline;
  if (timeline.ParseFromString(stored.timeline.value_or("")))
    timeline_ = Timeline(kMaxTimelinePoints, timeline);
  steps_ = JobSteps(stored.steps.value_or(""), key_, start_);
  if (checkpoint_.boot_id() != boot_id) {
    // The node has rebooted, which ended the job, so no present cgroup can belong to this run.
    checkpoint_.clear_folder_ids();
    checkpoint_.set_steps(STEPS_LASTING);
    checkpoint_.set_boot_id(boot_id);
  }
}

void JobRun::SetName(const std::string& job_id, std::uint32_t number) {
  record_.set_job_id(job_id);
  record_.set_run(number);
  unsaved_ = true;
}

void JobRun::NumberAfter(JobRun& earlier) {
  SetName(record_.job_id(), record_.run() + earlier.record_.run());
  if (std::ranges::find_first_of(folder_ids(), earlier.folder_ids()) == folder_ids().end()) return;
  earlier.checkpoint_.clear_folder_ids();
  const bool certain = earlier.checkpoint_.uid_is_certain();
  Identify({.uid = certain ? std::optional(earlier.record_.uid()) : std::nullopt,
            .details = earlier.record_.details()});
}

void JobRun::Identify(const Hook& hook) {
  record_.mutable_details()->MergeFrom(hook.details);
  if (hook.uid) {
    record_.set_uid(*hook.uid);
    checkpoint_.set_uid_is_certain(true);
  }
  unsaved_ = true;
}

void JobRun::OnProlog(const Hook& prolog) {
  Identify(prolog);
  checkpoint_.set_prolog_seen(true);
  if (!prolog.gpus) return;
  *checkpoint_.mutable_gpus() = *prolog.gpus;
  gpus_ = std::make_shared<const v1::GpuAllocation>(*prolog.gpus);
  record_.set_gpu_count(prolog.gpus->names_size());
  stale_figures_ = true;
}

void JobRun::OnEpilog(const Hook& epilog, const Moment& now) {
  if (record_.ending() == v1::JOB_ENDING_EPILOG) return;
  Hook hook = epilog;
  hook.details.clear_restart_count();
  Identify(hook);
  SetExitStatus(hook.exit_code, hook.exit_signal, record_);
  AddExitStatus(record_);
  // Find the run's end time, which is normally now. But if the Epilog arrives late for a job with a
  // batch or extern step, use the time at which its cgroup vanished. That does not work for other
  // jobs, which may have gone on running on other nodes.
  const bool noticed_late =
      record_.ending() == v1::JOB_ENDING_VANISHED || (epilog.late && !finished());
  const bool ended_with_cgroup =
      noticed_late && !in_cgroup() && checkpoint_.steps() == STEPS_LASTING;
  const Instant cgroup_end = finished() ? end_ : last_seen_;
  Finish(v1::JOB_ENDING_EPILOG, ended_with_cgroup ? cgroup_end : now.time, now);
}

void JobRun::OnReplaced(std::optional<uid_t> next_uid, const Moment& now) {
  if (!finished()) Finish(v1::JOB_ENDING_REPLACED, in_cgroup() ? now.time : last_seen_, now);
  if (!in_cgroup() || IsOtherJob(known(), next_uid)) return;
  checkpoint_.set_in_cgroup(false);
  unsaved_ = true;
}

void JobRun::OnCgroupSeen(const JobCgroup& cgroup, Instant since, const Moment& now) {
  const bool suspended = cgroup.state == JobCgroup::State::kSuspended;
  // If the run was restored after a daemon restart, or seemed to end while the cgroups were not
  // watched, count it only from now. AddDaemonAbsence records a restart's downtime as a gap.
  if (resumed_ || record_.ending() == v1::JOB_ENDING_UNSEEN) since = now.time;
  AddDaemonAbsence(now);
  unwatched_since_.reset();
  interrupted_ = false;
  last_seen_ = now.time;

  if (!in_cgroup() || !std::ranges::equal(folder_ids(), cgroup.folder_ids)) unsaved_ = true;
  if (std::ranges::find_first_of(folder_ids(), cgroup.folder_ids) == folder_ids().end())
    checkpoint_.set_earlier_oom_kills(record_.oom_kills());
  checkpoint_.set_in_cgroup(true);
  checkpoint_.mutable_folder_ids()->Assign(cgroup.folder_ids.begin(), cgroup.folder_ids.end());
  if (cgroup.steps > checkpoint_.steps()) {
    checkpoint_.set_steps(cgroup.steps);
    unsaved_ = true;
  }
  if (!cgroup.sluid.empty()) record_.mutable_details()->set_sluid(cgroup.sluid);
  if (cgroup.uid && !checkpoint_.uid_is_certain() && (!record_.has_uid() || record_.uid() == 0)) {
    unsaved_ = unsaved_ || !record_.has_uid() || cgroup.uid != 0U;
    record_.set_uid(*cgroup.uid);
    checkpoint_.set_uid_is_certain(cgroup.uid_is_certain);
  }
  SetState(suspended ? v1::JOB_STATE_SUSPENDED : v1::JOB_STATE_RUNNING, now.time);
  checkpoint_.set_ends_with_cgroup(cgroup.ends_with_cgroup);
  if (!cgroup.remainder_step.empty() &&
      (checkpoint_.remainder_step().empty() || checkpoint_.remainder_step() == "extern"))
    checkpoint_.set_remainder_step(cgroup.remainder_step);
  FollowCgroup(cgroup, std::max(since, start_), now);
  steps_.OnCgroupSeen(cgroup, ForSteps(), now);
}

void JobRun::FollowCgroup(const JobCgroup& cgroup, Instant since, const Moment& now) {
  if (cgroup.state != JobCgroup::State::kRunning) {
    // A suspended job may have run uncounted since `since`, so record that time as a gap.
    if (cgroup.state == JobCgroup::State::kSuspended && !usage_.workload() && since < now.time)
      AddUnwatched(ToSeconds(now.time - since), cgroup.cpus.size());
    return StopCounting();
  }
  if (HasItsFirstCpuset(cgroup, now.time)) {
    usage_.Discard();
    groups_ = {};
    timeline_ = Timeline(kMaxTimelinePoints);
  }
  if (!usage_.Start({cgroup.cpus, cgroup.memory_nodes, cgroup.cgroup, cgroup.path, gpus_}, since,
                    now.time))
    return;
  if (!cgroup.cpus.empty()) record_.set_cpus(FormatCpuList(cgroup.cpus));
  stale_figures_ = unsaved_ = true;
}

// Whether the run has so far only waited for the cpuset that it now has. That time is not running
// time.
bool JobRun::HasItsFirstCpuset(const JobCgroup& cgroup, Instant now) const {
  if (!usage_.running() || !steps_.empty() || cgroup.cpus.empty() || now - start_ > kLatestCpuset)
    return false;
  const std::vector<CpuId>& before = usage_.workload()->cpus;
  const Usage& so_far = *usage_.total();
  return so_far.owning_seconds == 0 &&
         (before.empty() || (so_far.running_seconds > 0 && before.size() > cgroup.cpus.size()));
}

void JobRun::OnCgroupGone(const Moment& now) {
  const std::optional<Instant> unwatched_since = unwatched_since_;
  AddUnseenWork(now);
  AddDaemonAbsence(now);
  unwatched_since_.reset();
  interrupted_ = interrupted_ || unwatched_since;
  if (!in_cgroup()) return;
  checkpoint_.set_in_cgroup(false);
  unsaved_ = true;
  if (finished()) return;
  last_seen_ = unwatched_since.value_or(now.time);
  if (unwatched_since) return Finish(v1::JOB_ENDING_UNSEEN, last_seen_, now);
  if (checkpoint_.ends_with_cgroup()) return Finish(v1::JOB_ENDING_VANISHED, now.time, now);
  SetState(v1::JOB_STATE_RUNNING, now.time);
  StopCounting();
  steps_.EndAll(now.time);
}

void JobRun::OnMemory(const JobMemory& memory, const Moment& now) {
  if (memory.of_step_in) return steps_.OnMemory(memory, now.time);

  const std::uint32_t kills = record_.oom_kills();
  AddMemory(memory, ToSeconds(now.time - start_), record_, checkpoint_);
  memory_bytes_ = memory.used_bytes;
  unsaved_ = unsaved_ || record_.oom_kills() != kills;
}

// For a run restored after a daemon restart, records the daemon's downtime as a gap in coverage. It
// does so even if the job was suspended before and after, because Slurm's gang scheduling may have
// let it run in between.
void JobRun::AddDaemonAbsence(const Moment& now) {
  if (!std::exchange(resumed_, false)) return;
  const bool was_over =
      !in_cgroup() && !folder_ids().empty() && checkpoint_.steps() != STEPS_PASSING;
  if (was_over) return;
  state_since_ = now.time;
  AddUnwatched(ToSeconds(now.time - *unwatched_since_) + checkpoint_.unbooked_seconds(),
               CpuCountOf(record_));
}

// A suspended job may have been resumed, and have run to its end, while nothing was watching.
void JobRun::AddUnseenWork(const Moment& now) {
  if (unwatched_since_ && !resumed_ && record_.state() == v1::JOB_STATE_SUSPENDED)
    AddUnwatched(ToSeconds(now.time - *unwatched_since_), CpuCountOf(record_));
}

void JobRun::AddUnwatched(double seconds, std::size_t cpus) {
  usage_.AddUnwatched(seconds, cpus);
  steps_.AddUnwatched(seconds);

  stale_figures_ = unsaved_ = true;
}

void JobRun::OnTimePassed(const Moment& now) {
  steps_.FollowLongSteps(ForSteps(), now);

  if (!finished() && !in_cgroup() && now.time - last_seen_ >= kVanishTimeout) {
    Finish(v1::JOB_ENDING_VANISHED, last_seen_, now);
  }
}

void JobRun::SetState(v1::JobState state, Instant time) {
  if (state == record_.state()) return;
  if (record_.state() == v1::JOB_STATE_SUSPENDED)
    suspended_ += std::max(time - state_since_, Duration{});
  state_since_ = time;
  record_.set_state(state);
  record_.clear_ending();
  record_.clear_end_time();
  unsaved_ = true;
}

void JobRun::Finish(v1::JobEnding ending, Instant time, const Moment& now) {
  AddUnseenWork(now);
  SetState(v1::JOB_STATE_FINISHED, time);
  end_ = time;
  closed_ = now.time;
  record_.set_ending(ending);
  *record_.mutable_end_time() = ToTimestamp(now.WallAt(time));
  *checkpoint_.mutable_time() = ToTimestamp(now.wall);
  StopCounting();
  steps_.EndAll(now.time);
  stale_figures_ = unsaved_ = unsaved_timeline_ = true;
}

void JobRun::StopCounting() {
  if (usage_.Stop()) stale_figures_ = unsaved_ = true;
}

void JobRun::OnUsages(const WorkloadUsages& usages, const NodeFacts& node, const Moment& now) {
  if (usage_.OnUsages(usages)) {
    stale_figures_ = true;
    if (finished()) unsaved_ = unsaved_timeline_ = true;
  }
  if (usage_.DropSettledWorkload()) unsaved_ = true;
  if (steps_.OnUsages(usages, ForSteps(), node, now) && finished()) unsaved_ = true;
}

void JobRun::OnSweep(const Snapshot& snapshot, const NodeFacts& node) {
  const std::shared_ptr<const Usage> total = usage_.TotalIn(*snapshot.usages);
  if (finished() || !total) return;
  steps_.OnSweep(snapshot);
  groups_.Add(*total);

  // Record the node's system settings, such as the frequency governor, only while the job runs.
  // Afterwards, a site's Epilog may already have undone what the Prolog set for the job.
  if (usage_.running() &&
      std::exchange(setting_revision_, node.setting_revision) != node.setting_revision)
    *record_.mutable_setting() = node.setting;
  if (timeline_.Add(ToSeconds(snapshot.time - start_), *total)) unsaved_timeline_ = true;
}

void JobRun::FillRecord(const NodeFacts& node, const Moment& now) {
  const bool refill = std::exchange(stale_figures_, false);
  if (finished() && !refill) return;
  const Instant until = finished() ? end_ : now.time;
  const bool suspended = record_.state() == v1::JOB_STATE_SUSPENDED;
  record_.set_elapsed_seconds(ToSeconds(until - start_));
  record_.set_suspended_seconds(
      ToSeconds(suspended_ + (suspended ? until - state_since_ : Duration{})));
  // Limit the running time to the elapsed time. If the run ended while no daemon was running, the
  // gap recorded for that outage may extend past the run's end.
  record_.set_running_seconds(std::min(usage_.total()->running_seconds,
                                       record_.elapsed_seconds() - record_.suspended_seconds()));
  FillMemoryCoverage(checkpoint_, record_);
  if (!refill) return;
  FillFigures(*usage_.total(), node, record_);
  groups_.Fill(*usage_.total(), record_);
  if (steps_.has_several()) record_.set_has_several_steps(true);
  if (!record_.has_setting()) *record_.mutable_setting() = node.setting;
  record_.set_cores(record_.cpus().empty() ? MeanCores(*usage_.total())
                                           : CountCores(record_.cpus(), node));
}

void JobRun::AppendWorkloads(std::vector<const Workload*>& workloads) const {
  if (const auto& own = usage_.workload()) workloads.push_back(&*own);
  steps_.AppendWorkloads(workloads);
}

StoredRun JobRun::Copy(const NodeFacts& node, const Moment& now) const {
  return {.key = key_,
          .record = record_,
          .timeline = timeline().SerializeAsString(),
          .steps = steps_.Save(ForSteps(), node, now.time, /*is_final=*/true),
          .checkpoint = checkpoint_};
}

StoredRun JobRun::Save(const NodeFacts& node, const Moment& now) {
  FillRecord(node, now);
  if (in_cgroup() && !finished()) last_seen_ = now.time;
  if (!finished()) *checkpoint_.mutable_time() = ToTimestamp(now.wall);
  checkpoint_.set_start_nanoseconds(start_.time_since_epoch().count());
  checkpoint_.set_last_seen_seconds(ToSeconds(last_seen_ - start_));
  checkpoint_.set_unbooked_seconds(usage_.running() && !usage_.awaits_read()
                                       ? ToSeconds(now.time - usage_.total()->through)
                                       : 0);

  StoredRun stored{.key = key_, .record = record_, .checkpoint = checkpoint_, .open = !settled()};
  const bool final = settled() && (record_.ending() == v1::JOB_ENDING_EPILOG ||
                                   record_.ending() == v1::JOB_ENDING_REPLACED);
  if (!final) *stored.checkpoint.mutable_usage() = EncodeUsage(*usage_.total());
  if (!steps_.empty()) stored.steps = steps_.Save(ForSteps(), node, now.time, final);
  if (std::exchange(unsaved_timeline_, false)) stored.timeline = timeline().SerializeAsString();
  // If the counters have not been read since the run started or stopped, keep it marked as unsaved.
  // Its Epilog then waits for a later save, which has the final counts.
  unsaved_ = usage_.awaits_read();
  return stored;
}

}  // namespace rooflined
