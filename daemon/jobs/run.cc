#include "daemon/jobs/run.h"

#include <algorithm>

#include "daemon/host/cpu_list.h"
#include "daemon/jobs/usage_codec.h"
#include "daemon/store/timestamp.h"

namespace rooflined {
namespace {

using store::v1::STEPS_LASTING;
using store::v1::STEPS_PASSING;

// An Epilog that comes later than this after a run's end is a later run's.
constexpr absl::Duration kRepeatWindow = absl::Hours(1);

bool Differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

Duration Since(const google::protobuf::Timestamp& time, const Moment& now) {
  return std::max(absl::ToChronoNanoseconds(now.wall - FromTimestamp(time)), Duration{});
}

std::uint32_t CountCores(const std::vector<CpuId>& cpus, const Machine& machine) {
  std::uint32_t cores = 0;
  for (const Socket& socket : machine.sockets) {
    for (const std::vector<CpuId>& core : socket.cores) {
      cores += std::ranges::any_of(core,
                                   [&](CpuId cpu) { return std::ranges::binary_search(cpus, cpu); })
                   ? 1
                   : 0;
    }
  }
  return cores;
}

}  // namespace

Run::Run(RunKey key, Instant start, const Moment& now, const std::string& boot_id)
    : key_(key),
      start_(start),
      last_seen_(start),
      state_since_(start),
      usage_(std::make_shared<const Usage>()),
      inherited_(usage_) {
  record_.set_state(v1::JOB_STATE_RUNNING);
  *record_.mutable_start_time() = ToTimestamp(now.WallAt(start));
  checkpoint_.set_boot_id(boot_id);
}

Run::Run(const StoredRun& stored, const Moment& now, const std::string& boot_id)
    : key_(stored.key),
      is_stored_one_(true),
      record_(stored.record),
      checkpoint_(stored.checkpoint),
      closed_(now.time),
      suspended_(FromSeconds(record_.suspended_seconds())),
      resumed_(!finished()),
      interrupted_(true),
      stale_figures_(stored.open),
      unsaved_(stored.open),
      unsaved_timeline_(false) {
  const Duration elapsed = FromSeconds(record_.elapsed_seconds());
  end_ = Instant(Duration(checkpoint_.start_nanoseconds())) + elapsed;
  // The wall clock may have stepped meanwhile, but it alone reaches back into another boot.
  if (checkpoint_.boot_id() != boot_id || end_ > now.time + std::chrono::milliseconds(1))
    end_ = now.time - Since(finished() ? record_.end_time() : checkpoint_.time(), now);
  state_since_ = end_ = std::min(end_, now.time);
  start_ = end_ - elapsed;
  last_seen_ = start_ + FromSeconds(checkpoint_.last_seen_seconds());
  if (resumed_) blind_since_ = end_;

  Usage usage = DecodeUsage(checkpoint_.usage());
  usage.WriteOffPending();
  inherited_ = usage_ = std::make_shared<const Usage>(std::move(usage));
  checkpoint_.clear_usage();
  v1::Timeline timeline;
  if (timeline.ParseFromString(stored.timeline.value_or(""))) timeline_ = Timeline(timeline);
  if (checkpoint_.boot_id() != boot_id) {
    // No job outlives a boot.
    checkpoint_.clear_folder_ids();
    checkpoint_.set_steps(STEPS_LASTING);
    checkpoint_.set_boot_id(boot_id);
  }
}

bool Run::Was(const JobCgroup& cgroup) const {
  return std::ranges::find_first_of(folder_ids(), cgroup.folder_ids) != folder_ids().end();
}

bool Run::Conflicts(std::optional<uid_t> uid, const v1::JobDetails& details) const {
  return (uid && checkpoint_.uid_is_certain() && uid != record_.uid()) ||
         Differ(details.cluster(), record_.details().cluster()) ||
         Differ(details.account(), record_.details().account()) ||
         Differ(details.sluid(), record_.details().sluid());
}

// The question is whether the job has been requeued since. An Epilog would have told us, if there
// are hooks and we were listening. Otherwise the steps may tell.
bool Run::CanGoOnIn(const JobCgroup& cgroup) const {
  v1::JobDetails details;
  details.set_sluid(cgroup.sluid);
  if (Conflicts(cgroup.uid_is_certain ? cgroup.uid : std::nullopt, details) ||
      record_.ending() == v1::JOB_ENDING_EPILOG || record_.ending() == v1::JOB_ENDING_REPLACED) {
    return false;
  }
  if (!finished() && (Was(cgroup) || (checkpoint_.prolog_seen() && !interrupted_))) return true;
  if (checkpoint_.steps() == STEPS_LASTING || (finished() && !checkpoint_.prolog_seen()))
    return false;
  return !interrupted_ || checkpoint_.steps() == STEPS_PASSING || folder_ids().empty();
}

bool Run::IsBegunBy(const Hook& prolog) const {
  if (finished() || Conflicts(prolog.uid, prolog.details)) return false;
  if (!checkpoint_.prolog_seen()) return in_cgroup();
  return prolog.details.restart_count() == record_.details().restart_count();
}

bool Run::IsEndedBy(const Hook& epilog, const Moment& now) const {
  if (Conflicts(epilog.uid, epilog.details) || record_.ending() == v1::JOB_ENDING_REPLACED)
    return false;
  // An allocation may go on for long with no step here. A batch job ended with its cgroup.
  const bool over = record_.ending() == v1::JOB_ENDING_EPILOG ||
                    (finished() && checkpoint_.steps() == STEPS_LASTING);
  return !over || now.wall - FromTimestamp(checkpoint_.time()) < kRepeatWindow;
}

void Run::Name(const std::string& job_id, std::uint32_t number) {
  record_.set_job_id(job_id);
  record_.set_run(number);
  unsaved_ = true;
}

void Run::Succeed(Run& earlier) {
  Name(record_.job_id(), record_.run() + earlier.record_.run());
  if (std::ranges::find_first_of(folder_ids(), earlier.folder_ids()) == folder_ids().end()) return;
  earlier.checkpoint_.clear_folder_ids();
  const bool certain = earlier.checkpoint_.uid_is_certain();
  Identify({.uid = certain ? std::optional(earlier.record_.uid()) : std::nullopt,
            .details = earlier.record_.details()});
}

void Run::Identify(const Hook& hook) {
  record_.mutable_details()->MergeFrom(hook.details);
  if (hook.uid) {
    record_.set_uid(*hook.uid);
    checkpoint_.set_uid_is_certain(true);
  }
  unsaved_ = true;
}

void Run::Begin(const Hook& prolog) {
  Identify(prolog);
  checkpoint_.set_prolog_seen(true);
}

void Run::End(const Hook& epilog, const Moment& now) {
  if (record_.ending() == v1::JOB_ENDING_EPILOG) return;
  Hook hook = epilog;
  hook.details.clear_restart_count();
  Identify(hook);
  if (hook.exit_code) record_.set_exit_code(*hook.exit_code);
  if (hook.exit_signal) record_.set_exit_signal(*hook.exit_signal);
  // A batch job ended with its cgroup. Any other may have gone on elsewhere until now.
  const bool dated =
      record_.ending() == v1::JOB_ENDING_VANISHED && checkpoint_.steps() == STEPS_LASTING;
  Finish(v1::JOB_ENDING_EPILOG, dated ? end_ : now.time, now);
}

void Run::Replace(std::optional<uid_t> next_uid, const Moment& now) {
  if (!finished()) Finish(v1::JOB_ENDING_REPLACED, in_cgroup() ? now.time : last_seen_, now);
  if (!in_cgroup() || Conflicts(next_uid, {})) return;
  checkpoint_.set_in_cgroup(false);
  unsaved_ = true;
}

void Run::See(const JobCgroup& cgroup, Instant since, const Moment& now) {
  const bool suspended = cgroup.state == JobCgroup::State::kSuspended;
  // The absence is booked here, so the sampler is not to book it again.
  if (resumed_ || record_.ending() == v1::JOB_ENDING_UNSEEN) since = now.time;
  BookAbsence(now);
  blind_since_.reset();
  interrupted_ = false;
  last_seen_ = now.time;

  if (!in_cgroup() || !std::ranges::equal(folder_ids(), cgroup.folder_ids)) unsaved_ = true;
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
  since = std::max(since, start_);
  if (cgroup.state == JobCgroup::State::kRunning) return Hold(cgroup.cpus, since, now.time);
  // It may have worked before it was suspended.
  if (suspended && !holding_ && since < now.time) {
    AddUnwatched(ToSeconds(now.time - since), cgroup.cpus.size());
  }
  Release();
}

void Run::Miss(const Moment& now) {
  const std::optional<Instant> blind_since = blind_since_;
  BookAbsence(now);
  blind_since_.reset();
  interrupted_ = interrupted_ || blind_since;
  if (!in_cgroup()) return;
  checkpoint_.set_in_cgroup(false);
  unsaved_ = true;
  if (finished()) return;
  last_seen_ = blind_since.value_or(now.time);
  if (blind_since) return Finish(v1::JOB_ENDING_UNSEEN, last_seen_, now);
  SetState(v1::JOB_STATE_RUNNING, now.time);
  Release();
}

// The run may have worked for all of the daemon's absence, even if it was suspended before and is
// now: gang scheduling does that.
void Run::BookAbsence(const Moment& now) {
  if (!std::exchange(resumed_, false)) return;
  const bool was_over =
      !in_cgroup() && !folder_ids().empty() && checkpoint_.steps() != STEPS_PASSING;
  if (was_over) return;
  state_since_ = now.time;
  AddUnwatched(ToSeconds(now.time - *blind_since_) + checkpoint_.unbooked_seconds(),
               ParseCpuList(record_.cpus()).value_or(std::vector<CpuId>{}).size());
}

// Only while the sampler has no account of the run.
void Run::AddUnwatched(double seconds, std::size_t cpus) {
  Usage usage = *usage_;
  // With no CPUs known, the gap weighs as the run's time so far does.
  const double width = cpus > 0 || usage.running_seconds == 0
                           ? static_cast<double>(std::max<std::size_t>(cpus, 1))
                           : usage.sources[Source::kFlops].total() / usage.running_seconds;
  usage.AddUnwatched(seconds, width);
  usage_ = std::make_shared<const Usage>(std::move(usage));
  stale_figures_ = unsaved_ = true;
}

void Run::CloseIfVanished(const Moment& now) {
  if (!finished() && !in_cgroup() && now.time - last_seen_ >= kPatience) {
    Finish(v1::JOB_ENDING_VANISHED, last_seen_, now);
  }
}

void Run::SetState(v1::JobState state, Instant time) {
  if (state == record_.state()) return;
  if (record_.state() == v1::JOB_STATE_SUSPENDED)
    suspended_ += std::max(time - state_since_, Duration{});
  state_since_ = time;
  record_.set_state(state);
  record_.clear_ending();
  record_.clear_end_time();
  unsaved_ = true;
}

void Run::Finish(v1::JobEnding ending, Instant time, const Moment& now) {
  SetState(v1::JOB_STATE_FINISHED, time);
  end_ = time;
  closed_ = now.time;
  record_.set_ending(ending);
  *record_.mutable_end_time() = ToTimestamp(now.WallAt(time));
  *checkpoint_.mutable_time() = ToTimestamp(now.wall);
  Release();
  stale_figures_ = unsaved_ = unsaved_timeline_ = true;
}

void Run::Hold(const std::vector<CpuId>& cpus, Instant since, Instant now) {
  if (running() && cpus == holding_->cpus) return;
  if (!holding_) holding_ = {.tag = tag(), .opening = usage_};
  if (!std::exchange(holding_->running, true)) {
    holding_->since = since;
    holding_->noticed = now;
  }
  holding_->cpus = cpus;
  if (!cpus.empty()) record_.set_cpus(FormatCpuList(cpus));
  holding_changed_ = in_handover_ = stale_figures_ = unsaved_ = true;
}

void Run::Release() {
  if (!running()) return;
  holding_->running = false;
  holding_changed_ = in_handover_ = stale_figures_ = unsaved_ = true;
}

bool Run::PostHolding(std::uint64_t revision) {
  if (holding_changed_) revision_ = revision;
  return std::exchange(holding_changed_, false);
}

void Run::TakeUsage(const Accounts& accounts) {
  if (!holding_) return;
  const auto account = accounts.owners.find(tag());
  if (account != accounts.owners.end() && account->second != usage_) {
    usage_ = account->second;
    stale_figures_ = true;
    if (finished()) unsaved_ = unsaved_timeline_ = true;
  }
  in_handover_ = holding_changed_ || accounts.revision < revision_;
  if (!running() && !in_handover_ && usage_->settled()) {
    holding_.reset();
    unsaved_ = true;
  }
}

void Run::MarkSweep(const Snapshot& snapshot, const NodeFacts& node) {
  const auto account = snapshot.accounts->owners.find(tag());
  if (finished() || account == snapshot.accounts->owners.end()) return;
  // Not later, since a site's Epilog may put it back.
  if (running() && std::exchange(setting_revision_, node.setting_revision) != node.setting_revision)
    *record_.mutable_setting() = node.setting;
  if (timeline_.Add(ToSeconds(snapshot.time - start_), *account->second)) unsaved_timeline_ = true;
}

void Run::Refresh(const NodeFacts& node, const Moment& now) {
  const bool refill = std::exchange(stale_figures_, false);
  if (finished() && !refill) return;
  const Instant until = finished() ? end_ : now.time;
  const bool suspended = record_.state() == v1::JOB_STATE_SUSPENDED;
  record_.set_elapsed_seconds(ToSeconds(until - start_));
  record_.set_suspended_seconds(
      ToSeconds(suspended_ + (suspended ? until - state_since_ : Duration{})));
  // A gap may reach beyond an end that nobody saw.
  record_.set_running_seconds(
      std::min(usage_->running_seconds, record_.elapsed_seconds() - record_.suspended_seconds()));
  if (!refill) return;
  FillFigures(*usage_, node, record_);
  if (!record_.has_setting()) *record_.mutable_setting() = node.setting;
  record_.set_cores(
      CountCores(ParseCpuList(record_.cpus()).value_or(std::vector<CpuId>{}), *node.machine));
}

StoredRun Run::Save(const Moment& now) {
  if (in_cgroup() && !finished()) last_seen_ = now.time;
  if (!finished()) *checkpoint_.mutable_time() = ToTimestamp(now.wall);
  checkpoint_.set_start_nanoseconds(start_.time_since_epoch().count());
  checkpoint_.set_last_seen_seconds(ToSeconds(last_seen_ - start_));
  checkpoint_.set_unbooked_seconds(
      running() && !in_handover_ ? ToSeconds(now.time - usage_->through) : 0);

  StoredRun stored{.key = key_, .record = record_, .checkpoint = checkpoint_, .open = !settled()};
  const bool final = settled() && (record_.ending() == v1::JOB_ENDING_EPILOG ||
                                   record_.ending() == v1::JOB_ENDING_REPLACED);
  if (!final) *stored.checkpoint.mutable_usage() = EncodeUsage(*usage_);
  if (std::exchange(unsaved_timeline_, false)) stored.timeline = timeline().SerializeAsString();
  // A checkpoint may come before its CPUs are read, and the Epilog must not take that for the end.
  unsaved_ = in_handover_;
  return stored;
}

}  // namespace rooflined
