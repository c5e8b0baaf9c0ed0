#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace rooflined::resctrl {

inline constexpr absl::string_view kMountPoint = "/sys/fs/resctrl";

enum class MountState {
  // The kernel or the CPU has no resctrl.
  kUnsupported,
  kUnmounted,
  kMountedByUs,
  kMountedBySite,
};

// Linux's resctrl file system, which counts the memory traffic of groups of CPUs or tasks for each
// L3 cache. It is an interface so that the simulator can replace it. Paths are relative to the
// mount point, and ErrnoOf() gives the errno of a returned error.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual MountState state() = 0;
  // Mounts the file system so that only its owner can enter it. Its files are world-readable, and
  // would otherwise show every user what their neighbours' jobs do.
  virtual absl::Status Mount() = 0;
  // Unmounts the file system, which removes every group in it.
  virtual absl::Status Unmount() = 0;

  virtual absl::StatusOr<std::string> Read(const std::string& path) = 0;
  virtual absl::Status Write(const std::string& path, absl::string_view content) = 0;
  // The names of the directories in `path`, sorted.
  virtual absl::StatusOr<std::vector<std::string>> ListDirectories(const std::string& path) = 0;

  // Creates a group that only its owner can read.
  virtual absl::Status MakeGroup(const std::string& path) = 0;
  virtual absl::Status RemoveGroup(const std::string& path) = 0;

  // Takes the advisory lock that tools hold while they change resctrl, until the result is
  // destroyed. Fails at once if another tool holds it.
  virtual absl::StatusOr<std::shared_ptr<void>> TryLock() = 0;
};

}  // namespace rooflined::resctrl
