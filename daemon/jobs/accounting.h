#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/jobs/cgroup_watcher.h"
#include "daemon/jobs/listed_run.h"
#include "daemon/jobs/settings.h"
#include "daemon/jobs/tracker.h"
#include "daemon/sampling/sampler.h"

namespace rooflined {

// Measures Slurm's jobs. Its thread follows the cgroups and the sampler. Any thread may call, and
// who may see what is for the caller to decide.
class Accounting {
 public:
  struct Places {
    CgroupPaths kernel;
    std::string state_dir;
  };

  // Before the sampler starts.
  Accounting(Sampler& sampler, const Places& places, const JobSettings& settings,
             std::string boot_id);
  Accounting(const Accounting&) = delete;
  Accounting& operator=(const Accounting&) = delete;
  ~Accounting() { Stop(); }

  // After the sampler has stopped. It checkpoints the open runs, and lets waiting callers go.
  void Stop();

  // Returns the run's number.
  absl::StatusOr<std::uint32_t> Begin(const Hook& prolog);
  // Returns once the record is on disk.
  absl::StatusOr<v1::JobRecord> End(const Hook& epilog);

  // The matching run with the highest number. It waits for the sweeps that its figures lack.
  absl::StatusOr<v1::JobRecord> Get(const RunFilter& filter, Duration patience);
  // At least the `limit` that started last. `complete` says if the store could not be read.
  std::map<RunKey, v1::JobRecord> List(const RunFilter& filter, std::size_t limit,
                                       absl::Status& complete);

  // These three never wait for the disk or for a cgroup.
  std::shared_ptr<const std::vector<ListedRun>> listed_runs();
  CgroupHealth cgroup_health();
  StoreHealth store_health() { return store_.health(); }
  // Called when the listed runs' owners, constraints or CPUs have changed. It must not call back.
  void OnRightsChange(std::function<void()> listener);

 private:
  Moment Now() const;
  void Follow();
  // All three need `mutex_`. Look returns false once nothing more can be done.
  bool Look();
  void Conclude();
  const Run* LatestInMemory(const RunFilter& filter);
  // Users' queries take turns for `mutex_`, so a hook waits behind at most one of them.
  std::unique_lock<std::mutex> LockForQuery();

  Sampler& sampler_;
  JobStore store_;
  FileDescriptor wake_;

  std::mutex turnstile_, mutex_;
  std::condition_variable accounted_;
  CgroupWatcher watcher_;
  Tracker tracker_;
  std::shared_ptr<const Accounts> accounts_;
  Instant leased_until_;
  bool stopped_ = false;

  std::mutex view_mutex_;
  std::shared_ptr<const std::vector<ListedRun>> listed_runs_;
  CgroupHealth cgroup_health_;
  std::function<void()> rights_listener_;

  std::thread thread_;
};

}  // namespace rooflined
