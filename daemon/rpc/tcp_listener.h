#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/host/file_descriptor.h"
#include "daemon/metrics/address.h"

namespace rooflined {

// A TCP socket that bounds its connections. gRPC's own would let strangers use up the descriptors
// that the counters need.
class TcpListener {
 public:
  static constexpr std::size_t kMaxConnections = 512;
  static constexpr std::size_t kMaxConnectionsPerHost = 64;

  static absl::StatusOr<TcpListener> Listen(const ListenAddress& address);

  int fd() const { return socket_.get(); }
  // Such as "0.0.0.0:10088".
  std::string address() const;

  // Nothing where it fails or a limit is reached. A connection counts until it is closed.
  std::optional<FileDescriptor> Accept();

 private:
  struct Connection {
    int fd;
    // The descriptor's number is used again once it is closed.
    ino_t inode;
    in_addr_t peer;
  };

  explicit TcpListener(FileDescriptor socket) : socket_(std::move(socket)) {}

  FileDescriptor socket_;
  std::vector<Connection> connections_;
};

}  // namespace rooflined
