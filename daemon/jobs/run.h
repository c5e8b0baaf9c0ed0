#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/time/time.h>

#include "daemon/jobs/figures.h"
#include "daemon/jobs/job_cgroup.h"
#include "daemon/jobs/timeline.h"
#include "daemon/sampling/holdings.h"
#include "daemon/store/stored_run.h"

namespace rooflined {

// Durations go by the first clock. The second only dates things, since it can step.
struct Moment {
  Instant time;
  absl::Time wall;

  absl::Time WallAt(Instant other) const { return wall + absl::FromChrono(other - time); }
};

// What a Prolog or an Epilog says.
struct Hook {
  std::string job_id;
  std::optional<uid_t> uid;
  v1::JobDetails details;
  std::optional<std::uint32_t> exit_code, exit_signal;
};

// One run of a job, from its first sign until its record is final.
class Run {
 public:
  // A run without a cgroup for this long is closed.
  static constexpr Duration kPatience = std::chrono::seconds(60);

  Run(RunKey key, Instant start, const Moment& now, const std::string& boot_id);
  // From the store. If it is not finished, call See or Miss next.
  Run(const StoredRun& stored, const Moment& now, const std::string& boot_id);

  RunKey key() const { return key_; }
  OwnerTag tag() const { return OwnerTag{key_}; }
  // Its figures are as of the last Refresh.
  const v1::JobRecord& record() const { return record_; }
  bool finished() const { return record_.state() == v1::JOB_STATE_FINISHED; }
  bool running() const { return holding_ && holding_->running; }
  bool in_cgroup() const { return checkpoint_.in_cgroup(); }
  const auto& folder_ids() const { return checkpoint_.folder_ids(); }
  // Finished, with nothing more to come from the sampler.
  bool settled() const { return finished() && !holding_; }
  // An earlier daemon began it, or it had left this one's memory.
  bool is_stored_one() const { return is_stored_one_; }
  // When this daemon last saw it change, if it is finished.
  Instant closed() const { return closed_; }

  // Which run something belongs to.
  bool Was(const JobCgroup& cgroup) const;
  bool CanGoOnIn(const JobCgroup& cgroup) const;
  bool IsBegunBy(const Hook& prolog) const;
  bool IsEndedBy(const Hook& epilog, const Moment& now) const;

  void Name(const std::string& job_id, std::uint32_t number);
  // Takes the number after `earlier`'s. If both are the same job, it gets its cgroup and identity.
  void Succeed(Run& earlier);
  void Begin(const Hook& prolog);
  void End(const Hook& epilog, const Moment& now);
  // A later run has its id. That run gets the cgroup too, unless it is another user's.
  void Replace(std::optional<uid_t> next_uid, const Moment& now);

  // The cgroups were not watched from `since` until the next See or Miss.
  void Blind(Instant since) { blind_since_ = blind_since_.value_or(since); }
  // `since` is when the cgroup may have come to be as it is.
  void See(const JobCgroup& cgroup, Instant since, const Moment& now);
  void Miss(const Moment& now);
  void CloseIfVanished(const Moment& now);

  // Unset while the sampler needs no account for it.
  const std::optional<Holding>& holding() const { return holding_; }
  // Whether the holding has changed since the last call. It then goes out as `revision`.
  bool PostHolding(std::uint64_t revision);
  void TakeUsage(const Accounts& accounts);
  void MarkSweep(const Snapshot& snapshot, const NodeFacts& node);
  const std::shared_ptr<const Usage>& usage() const { return usage_; }
  // What it had done before this daemon started.
  const std::shared_ptr<const Usage>& inherited() const { return inherited_; }

  // The sampler has not yet done what the last change asks of it.
  bool in_handover() const { return in_handover_; }
  bool unsaved() const { return unsaved_; }
  void Refresh(const NodeFacts& node, const Moment& now);
  // Both follow a Refresh.
  v1::Timeline timeline() const { return timeline_.ToProto(record_.elapsed_seconds(), *usage_); }
  StoredRun Save(const Moment& now);

 private:
  bool Conflicts(std::optional<uid_t> uid, const v1::JobDetails& details) const;
  void Identify(const Hook& hook);
  void Hold(const std::vector<CpuId>& cpus, Instant since, Instant now);
  void Release();
  void SetState(v1::JobState state, Instant time);
  void Finish(v1::JobEnding ending, Instant time, const Moment& now);
  void BookAbsence(const Moment& now);
  void AddUnwatched(double seconds, std::size_t cpus);

  RunKey key_;
  bool is_stored_one_ = false;
  v1::JobRecord record_;
  store::v1::Checkpoint checkpoint_;
  Timeline timeline_;
  Instant start_, last_seen_, end_, closed_, state_since_;
  Duration suspended_{};
  std::optional<Instant> blind_since_;
  // It comes from an earlier daemon, whose last seconds and the time since are still to be booked.
  bool resumed_ = false;
  // Since it was last in a cgroup, an Epilog may have been missed.
  bool interrupted_ = false;

  std::optional<Holding> holding_;
  std::uint64_t revision_ = 0, setting_revision_ = 0;
  bool holding_changed_ = false, in_handover_ = false;
  std::shared_ptr<const Usage> usage_, inherited_;
  bool stale_figures_ = true, unsaved_ = true, unsaved_timeline_ = true;
};

}  // namespace rooflined
