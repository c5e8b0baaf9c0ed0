#pragma once

#include <map>
#include <optional>
#include <string>

#include "daemon/jobs/tracker.h"
#include "tests/support/files.h"
#include "tests/support/rig.h"

namespace rooflined::test {

inline constexpr sim::Work kComputeBound{.busy = 1,
                                         .instructions_per_cycle = 3,
                                         .flops_per_second = 30e9,
                                         .scalar_share = 0.01,
                                         .read_bytes_per_second = 4e8,
                                         .write_bytes_per_second = 2e8};
inline constexpr sim::Work kMemoryBound{.busy = 1,
                                        .instructions_per_cycle = 0.5,
                                        .flops_per_second = 1e9,
                                        .read_bytes_per_second = 8e9,
                                        .write_bytes_per_second = 4e9};

std::vector<CpuId> Cpus(const std::string& list);

// Job accounting on a Rig, with a real store. It stands in for the threads that join the parts, and
// for Slurm.
class JobRig : public Rig {
 public:
  static constexpr uid_t kUid = 1000;

  struct Truth {
    double flops = 0, instructions = 0, cycles = 0, active_seconds = 0;
    double read_bytes = 0, write_bytes = 0;
  };

  // The node is idle, and the daemon not yet running.
  explicit JobRig(sim::Model model, std::optional<Access> access = Access::kMsr);

  void StartDaemon();
  void StopDaemon();
  void KillDaemon();
  bool daemon_runs() const { return tracker_.has_value(); }
  // With a sweep every 5 s.
  void Pass(double seconds);
  void StepWallClock(absl::Duration step) { epoch_ += step; }

  // A batch job's cgroup appears, and its work begins. With no CPUs it has no cpuset.
  void Launch(const std::string& id, const std::string& cpus, const sim::Work& work = kComputeBound,
              const std::function<void(JobCgroup&)>& adjust = nullptr);
  void Suspend(const std::string& id) { SetState(id, JobCgroup::State::kSuspended); }
  void Resume(const std::string& id) { SetState(id, JobCgroup::State::kRunning); }
  void Resize(const std::string& id, const std::string& cpus);
  void Vanish(const std::string& id);
  void Prolog(const std::string& id, std::uint32_t restarts = 0, uid_t uid = kUid);
  // Returns the run once its record is durable, and else null.
  const Run* Epilog(const std::string& id, std::uint32_t exit_code = 0, uid_t uid = kUid);
  // The cgroup vanishes, and the Epilog runs.
  void Finish(const std::string& id);

  // After a sweep, as GetJob gives it. Empty if there is none.
  v1::JobRecord Get(const std::string& id, std::optional<std::uint32_t> run = std::nullopt);
  // Of all that was launched with this id, while it ran.
  Truth TruthOf(const std::string& id);

  Moment Now() const;
  Tracker& tracker() { return *tracker_; }
  const TemporaryDirectory& state_dir() const { return state_; }
  JobStore& store() { return *store_; }
  // Called before the tracker hears of them, after which it may forget a run.
  std::function<void(const Accounts&)> on_accounts;
  // Called after each sweep has been accounted for.
  std::function<void()> after_sweep;
  // The daemon stands still, as under SIGSTOP.
  bool frozen = false;
  // What the hooks are told.
  std::string sluid;

 private:
  struct Job {
    JobCgroup cgroup;
    sim::Work work;
  };

  bool listening() const { return daemon_runs() && !frozen; }
  void Advance(double seconds);
  void SetState(const std::string& id, JobCgroup::State state);
  void Change(const std::function<void()>& change);
  void Look();
  void Account(const Snapshot& last, const Accounts& accounts);
  void Conclude();
  void Sweep();

  // In memory, since a test waits for thousands of commits.
  TemporaryDirectory state_{"/dev/shm"};
  absl::Time epoch_ = absl::FromUnixSeconds(1'800'000'000);
  std::optional<JobStore> store_;
  std::optional<Tracker> tracker_;
  std::map<std::string, Job> jobs_;
  std::map<std::string, Truth> truths_;
  std::uint64_t folders_ = 0;
  bool changed_ = false, durable_ = false;
};

}  // namespace rooflined::test
