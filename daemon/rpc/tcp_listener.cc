#include "daemon/rpc/tcp_listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include <absl/strings/str_cat.h>

#include "daemon/host/system_error.h"

namespace rooflined {
namespace {

// 0 for a descriptor that is closed.
ino_t InodeOf(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

}  // namespace

absl::StatusOr<TcpListener> TcpListener::Listen(const ListenAddress& address) {
  constexpr absl::string_view kRemedy = "choose another address with --grpc.listen-address";
  const std::string action = absl::StrCat("cannot listen on ", address.host, ":", address.port);
  const addrinfo hints{.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                    absl::StrCat(address.port).c_str(), &hints, &found)) {
    return absl::NotFoundError(absl::StrCat(action, ": ", gai_strerror(error), "; ", kRemedy));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  FileDescriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return WithRemedy(SystemError(errno, action), kRemedy);
  }
  return TcpListener(std::move(listener));
}

std::string TcpListener::address() const {
  sockaddr_in own{};
  socklen_t size = sizeof own;
  getsockname(fd(), reinterpret_cast<sockaddr*>(&own), &size);
  std::array<char, INET_ADDRSTRLEN> text{};
  return absl::StrCat(inet_ntop(AF_INET, &own.sin_addr, text.data(), text.size()), ":",
                      ntohs(own.sin_port));
}

std::optional<FileDescriptor> TcpListener::Accept() {
  // gRPC does not say when it closes one.
  std::erase_if(connections_,
                [](const Connection& each) { return InodeOf(each.fd) != each.inode; });

  sockaddr_in peer{};
  socklen_t size = sizeof peer;
  FileDescriptor socket(
      accept4(fd(), reinterpret_cast<sockaddr*>(&peer), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const auto of_peer = std::ranges::count(connections_, peer.sin_addr.s_addr, &Connection::peer);
  if (!socket.valid() || LeavesFewDescriptors(socket) || connections_.size() >= kMaxConnections ||
      std::cmp_greater_equal(of_peer, kMaxConnectionsPerHost)) {
    return std::nullopt;
  }
  connections_.push_back({socket.get(), InodeOf(socket.get()), peer.sin_addr.s_addr});
  return socket;
}

}  // namespace rooflined
