#pragma once

#include <map>
#include <optional>
#include <vector>

#include "daemon/jobs/run.h"
#include "daemon/store/job_store.h"

namespace rooflined {

// Decides which run each cgroup and hook belongs to, tells the sampler who has which CPUs, and puts
// the records in the store. It has no thread and no clock, so it runs on a virtual one too.
class Tracker {
 public:
  // Look must be called more often than this. A longer pause counts as the daemon's absence.
  static constexpr Duration kLease = std::chrono::seconds(1);
  // How long a finished run stays in memory, so that its last values are scraped.
  static constexpr Duration kLinger = std::chrono::minutes(2);

  Tracker(JobStore& store, std::string hostname, std::string boot_id);

  // `cgroups` is set where they have changed.
  void Look(std::optional<std::vector<JobCgroup>> cgroups, const Moment& now);
  // Both follow a Look.
  RunKey Begin(const Hook& prolog, const Moment& now);
  RunKey End(const Hook& epilog, const Moment& now);

  // Set where the sampler has to hear of a change.
  std::optional<Holdings> TakeHoldings();
  // Takes in what the sampler has counted, and saves the runs that are due.
  void Account(const Snapshot& snapshot, const Accounts& accounts, const Moment& now);
  // Whether a checkpoint is due, and the last sweep too old for it.
  bool WantsSweep(const Moment& now) const;
  // Saves every run that is not final.
  void Checkpoint(const Moment& now);

  const std::map<RunKey, Run>& runs() const { return runs_; }
  // Those in memory that match. The figures are brought up to date; it takes an Account first.
  std::vector<const Run*> Find(const RunFilter& filter, const Moment& now);

 private:
  void Resume(const StoredRun& stored, const Moment& now);
  void Match(const Moment& now, std::optional<Instant> blind_since = std::nullopt);
  void Admit(const JobCgroup& cgroup, Instant since, const Moment& now);
  Run* Latest(const std::string& job_id, const std::string& sluid, const Moment& now);
  Run& Open(const std::string& job_id, Instant start, const Moment& now);
  void Name(Run& run, const std::string& job_id, const Moment& now);
  void Save(Run& run, const Moment& now);

  JobStore& store_;
  NodeFacts node_;
  std::map<RunKey, Run> runs_;
  std::vector<JobCgroup> cgroups_;
  std::optional<Instant> last_look_;
  std::uint64_t revision_ = 0, sweep_ = 0;
  std::size_t holdings_ = 0;
  Instant sweep_time_;
  // The time of the sweep that was last checkpointed.
  std::optional<Instant> checkpointed_;
};

}  // namespace rooflined
