#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/jobs/inotify.h"
#include "daemon/jobs/job_cgroup.h"
#include "daemon/jobs/job_folder.h"
#include "daemon/jobs/processes.h"

namespace rooflined {

struct CgroupPaths {
  std::string cgroups, proc;
};

struct CgroupHealth {
  std::string root;
  bool slurm_found = false;
  // Some job runs with no cpuset, or the last one did.
  bool unconfined = false;
  // The errno that makes us poll, or 0.
  int watch_error = 0;
};

// Finds Slurm's jobs in cgroups v1 and v2. It has no thread and never waits.
class CgroupWatcher {
 public:
  // An empty `node_name` takes every node's tree.
  CgroupWatcher(CgroupPaths paths, std::string node_name);

  // Call Refresh when this is readable, and after patience() at the latest.
  int fd() const { return inotify_.fd(); }
  Duration patience() const;

  // Returns the jobs if they have changed.
  std::optional<std::vector<JobCgroup>> Refresh(Instant now);

  const CgroupHealth& health() const { return health_; }

 private:
  // The uid is in v1's paths alone.
  using JobName = std::pair<std::string, std::optional<uid_t>>;

  struct Folder {
    JobName job;
    // In a hierarchy that can have a cpuset.
    bool confines = true;
    JobFolder content;
    ProcessFacts processes;
    Instant found, read, created;
  };

  // What a job's folders cannot tell at one moment.
  struct History {
    bool was_confined = false;
    std::optional<Instant> without_cpus_since;
  };

  using Found = std::map<std::string, Folder>;
  void Search(const std::string& path, int depth, const Inotify::Watch& watch, Found& found);
  void SearchV1(const std::string& hierarchy, bool cpuset, const Inotify::Watch& watch,
                Found& found);
  void RescanTree(std::set<std::string>& stale);
  void Read(const std::string& path, Folder& folder, Instant now);
  static bool LacksIdentity(const Folder& folder);

  std::vector<JobCgroup> Merge(Instant now);
  JobCgroup::State StateOf(const std::vector<const Folder*>& folders, bool has_cpus,
                           History& history, Instant now);

  CgroupPaths paths_;
  std::string node_name_;
  Inotify inotify_;
  CgroupHealth health_;
  bool has_root_ = false, has_cpuset_tree_ = false;

  // By path.
  std::map<std::string, Folder> folders_;
  std::map<JobName, History> histories_;
  std::vector<JobCgroup> jobs_;
  std::optional<Instant> last_rescan_;
  // Something is due to change with no event to tell it.
  bool expecting_ = false;
};

}  // namespace rooflined
