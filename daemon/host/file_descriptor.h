#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

#include <absl/status/statusor.h>

namespace rooflined {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.Release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  // Adds O_CLOEXEC.
  static absl::StatusOr<FileDescriptor> Open(const std::string& path, int flags, mode_t mode = 0);

  bool valid() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Refuses a larger file, so that a mistaken /dev/zero cannot fill the node's memory.
absl::StatusOr<std::string> ReadWholeFile(const std::string& path,
                                          std::size_t most_bytes = 16 << 20);

// A crash leaves the old content or the new. Missing directories are made.
absl::Status ReplaceWholeFile(const std::string& path, absl::string_view content, mode_t mode);

// A large node needs several descriptors for each CPU, far more than the usual soft limit.
void RaiseDescriptorLimit();

// Whether `newest` is so near the limit that keeping it would starve the servers, which then could
// not even report the shortage.
bool LeavesFewDescriptors(const FileDescriptor& newest);

}  // namespace rooflined
