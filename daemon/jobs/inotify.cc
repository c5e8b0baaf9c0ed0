#include "daemon/jobs/inotify.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace rooflined {

Inotify::Inotify()
    : fd_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)), open_error_(fd_.valid() ? 0 : errno) {}

int Inotify::TakeError() { return fd_.valid() ? std::exchange(error_, 0) : open_error_; }

void Inotify::Renew(const std::string& group, std::uint32_t mask,
                    const std::function<void(const Watch&)>& scan) {
  std::set<int> watches;
  scan([&](const std::string& path) {
    const int watch = inotify_add_watch(fd(), path.c_str(), mask);
    if (watch >= 0) {
      watches.insert(watch);
      targets_[watch] = {group, path};
    } else if (errno != ENOENT) {
      error_ = errno;
    }
  });
  for (const int old : std::exchange(groups_[group], watches)) {
    // A directory that was renamed keeps its watch, in another group.
    const auto target = targets_.find(old);
    if (watches.contains(old) || target == targets_.end() || target->second.group != group)
      continue;
    inotify_rm_watch(fd(), old);
    targets_.erase(target);
  }
  if (watches.empty()) groups_.erase(group);
}

Inotify::Changes Inotify::Take() {
  Changes changes;
  alignas(inotify_event) std::array<char, 16384> buffer;
  ssize_t size = 0;
  while ((size = read(fd(), buffer.data(), buffer.size())) > 0) {
    for (ssize_t offset = 0; offset < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[offset]);
      offset += static_cast<ssize_t>(sizeof event + event.len);
      if ((event.mask & IN_Q_OVERFLOW) != 0) changes.overflowed = true;
      const auto target = targets_.find(event.wd);
      if (target == targets_.end()) continue;
      changes.groups.insert(target->second.group);
      if ((event.mask & IN_ISDIR) != 0 && event.len > 0) {
        changes.directories.insert(target->second.path + "/" + event.name);
      }
    }
  }
  return changes;
}

}  // namespace rooflined
