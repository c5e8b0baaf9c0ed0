#include "common/resctrl/linux_file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "common/base/file_descriptor.h"
#include "common/base/system_error.h"

namespace rooflined::resctrl {
namespace {

// The mount's source. resctrl ignores it, but the mount table shows it, so it tells our mount from
// a site's even after a crash.
constexpr const char* kMountSource = "rooflined";

absl::Status StatusOf(int result, absl::string_view action, const std::string& path) {
  if (result == 0) return absl::OkStatus();
  const int error = errno;
  return SystemError(error, absl::StrCat("cannot ", action, " ", path));
}

}  // namespace

LinuxFileSystem::LinuxFileSystem(absl::string_view root)
    : root_(absl::StripSuffix(root, "/")), directory_(absl::StrCat(root_, kMountPoint, "/")) {}

MountState LinuxFileSystem::state() {
  if (access(directory_.c_str(), F_OK) != 0 && errno == ENOENT) return MountState::kUnsupported;
  if (access((directory_ + "info").c_str(), F_OK) != 0 && errno == ENOENT)
    return MountState::kUnmounted;
  const std::string mounts = ReadWholeFile(root_ + "/proc/self/mounts").value_or("");
  return absl::StrContains(mounts, absl::StrCat(kMountSource, " ", kMountPoint, " resctrl "))
             ? MountState::kMountedByUs
             : MountState::kMountedBySite;
}

absl::Status LinuxFileSystem::Mount() {
  if (!root_.empty()) return SystemError(EPERM, "cannot mount resctrl under --root");
  ROOFLINED_RETURN_IF_ERROR(StatusOf(
      mount(kMountSource, directory_.c_str(), "resctrl", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
      "mount", directory_));
  absl::Status closed = StatusOf(chmod(directory_.c_str(), 0700), "close", directory_);
  if (!closed.ok()) umount(directory_.c_str());
  return closed;
}

absl::Status LinuxFileSystem::Unmount() {
  // Older kernels keep the directory's mode for the next mount, so the mode is put back through a
  // descriptor. That is done after the unmount, so that the files are never open to other users.
  const auto directory = FileDescriptor::Open(directory_, O_RDONLY | O_DIRECTORY);
  if (!directory.ok()) return directory.status();
  ROOFLINED_RETURN_IF_ERROR(
      StatusOf(umount2(directory_.c_str(), MNT_DETACH), "unmount", directory_));
  return StatusOf(fchmod(directory->get(), 0555), "put back the mode of", directory_);
}

absl::StatusOr<std::string> LinuxFileSystem::Read(const std::string& path) {
  return ReadWholeFile(directory_ + path);
}

absl::Status LinuxFileSystem::Write(const std::string& path, absl::string_view content) {
  const auto file = FileDescriptor::Open(directory_ + path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  if (!file.ok()) return file.status();
  return StatusOf(write(file->get(), content.data(), content.size()) < 0 ? -1 : 0, "write",
                  directory_ + path);
}

absl::StatusOr<std::vector<std::string>> LinuxFileSystem::ListDirectories(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory_ + path, error), end; entry != end;
       entry.increment(error)) {
    if (entry->is_directory(error)) names.push_back(entry->path().filename());
  }
  if (error) return SystemError(error.value(), "cannot list " + directory_ + path);
  std::ranges::sort(names);
  return names;
}

absl::Status LinuxFileSystem::MakeGroup(const std::string& path) {
  return StatusOf(mkdir((directory_ + path).c_str(), 0700), "create", directory_ + path);
}

absl::Status LinuxFileSystem::RemoveGroup(const std::string& path) {
  // The kernel removes a group's files with it. In a tree of plain files, they must go first.
  if (std::error_code ignored; !root_.empty()) {
    for (const char* name : {"/cpus_list", "/mon_data"})
      std::filesystem::remove_all(directory_ + path + name, ignored);
  }
  return StatusOf(rmdir((directory_ + path).c_str()), "remove", directory_ + path);
}

absl::StatusOr<std::shared_ptr<void>> LinuxFileSystem::TryLock() {
  auto directory = FileDescriptor::Open(directory_, O_RDONLY | O_DIRECTORY);
  if (!directory.ok()) return directory.status();
  ROOFLINED_RETURN_IF_ERROR(
      StatusOf(flock(directory->get(), LOCK_EX | LOCK_NB), "lock", directory_));
  return std::shared_ptr<void>(std::make_shared<FileDescriptor>(*std::move(directory)));
}

absl::Status LinuxFileSystem::ChangeOwner(const std::string& path, uid_t from, uid_t to) {
  const std::string whole = directory_ + path;
  struct stat file{};
  if (lstat(whole.c_str(), &file) != 0 || file.st_uid != from) return absl::OkStatus();
  // resctrl's directories are read-only even for their owner, which does not bind root.
  const mode_t mode = (file.st_mode & 0577) | (to == 0 ? 0 : S_IWUSR);
  if (S_ISDIR(file.st_mode))
    ROOFLINED_RETURN_IF_ERROR(StatusOf(chmod(whole.c_str(), mode), "change the mode of", whole));
  return StatusOf(lchown(whole.c_str(), to, static_cast<gid_t>(-1)), "change the owner of", whole);
}

}  // namespace rooflined::resctrl
