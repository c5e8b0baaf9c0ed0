#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "daemon/host/file_descriptor.h"

namespace rooflined {

// inotify watches in named groups, each of which is renewed as a whole.
class Inotify {
 public:
  using Watch = std::function<void(const std::string& path)>;

  Inotify();

  // Readable while there are changes to take. It may be -1.
  int fd() const { return fd_.get(); }
  // The errno of the last watch that failed since the last call, or 0.
  int TakeError();

  // `scan` watches each path before it reads it. The group's other watches end, since that of a
  // cgroup's file would outlast the file.
  void Renew(const std::string& group, std::uint32_t mask,
             const std::function<void(const Watch&)>& scan);
  void Drop(const std::string& group) {
    Renew(group, 0, [](const Watch&) {});
  }

  struct Changes {
    std::set<std::string> groups;
    // Directories that were made, removed or renamed.
    std::set<std::string> directories;
    // Anything else may have changed too.
    bool overflowed = false;
  };
  Changes Take();

 private:
  struct Target {
    std::string group, path;
  };

  FileDescriptor fd_;
  int open_error_, error_ = 0;
  std::map<int, Target> targets_;
  std::map<std::string, std::set<int>> groups_;
};

}  // namespace rooflined
