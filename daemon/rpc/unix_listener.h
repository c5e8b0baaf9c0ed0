#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "daemon/host/file_descriptor.h"

namespace rooflined {

// A Unix socket that any local user may connect to. The file goes when the listener does.
class UnixListener {
 public:
  struct Connection {
    FileDescriptor socket;
    // From the kernel, so the peer cannot forge it.
    uid_t uid;
  };

  // Replaces a socket that nobody listens on, and never any other file.
  static absl::StatusOr<std::unique_ptr<UnixListener>> Listen(const std::string& path);
  UnixListener(const UnixListener&) = delete;
  UnixListener& operator=(const UnixListener&) = delete;
  ~UnixListener();

  int fd() const { return socket_.get(); }
  std::optional<Connection> Accept() const;

 private:
  UnixListener(FileDescriptor socket, std::string path)
      : socket_(std::move(socket)), path_(std::move(path)) {}

  FileDescriptor socket_;
  std::string path_;
};

}  // namespace rooflined
