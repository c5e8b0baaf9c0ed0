#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "daemon/host/ids.h"
#include "daemon/jobs/inotify.h"
#include "rooflined/store/v1/checkpoint.pb.h"

namespace rooflined {

using store::v1::Steps;

// A job's folder in one cgroup hierarchy. Where a file is missing, it is taken to hold nothing
// unusual: a folder with no list of processes is populated.
struct JobFolder {
  // Another for each folder that has had this path. 0 if it is gone.
  std::uint64_t id = 0;
  // The kernel may forget this, and then gives a later time.
  absl::Time created;
  // Its own cpuset.cpus. The effective list would give an unconfined job the whole node.
  std::vector<CpuId> cpus;
  bool populated = false;
  bool suspended = false;
  Steps steps = store::v1::STEPS_UNSPECIFIED;
};

JobFolder ReadJobFolder(const std::string& path, const Inotify::Watch& watch);

// Their names. None where `path` cannot be read.
std::vector<std::string> Subfolders(const std::string& path);

}  // namespace rooflined
