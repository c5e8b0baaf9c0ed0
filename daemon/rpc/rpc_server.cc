#include "daemon/rpc/rpc_server.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <set>

namespace rooflined {
namespace {

// By then every handler has seen its cancellation, so shutting the server down does not block.
constexpr std::chrono::seconds kIdleTime{10};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const std::string& path,
                                                            const Backend& backend) {
  auto listener = UnixListener::Listen(path);
  if (!listener.ok()) return listener.status();
  return std::unique_ptr<RpcServer>(new RpcServer(*std::move(listener), backend));
}

RpcServer::RpcServer(std::unique_ptr<UnixListener> listener, const Backend& backend)
    : backend_(backend),
      listener_(std::move(listener)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      thread_(&RpcServer::Run, this) {
  pthread_setname_np(thread_.native_handle(), "rpc-accept");
}

RpcServer::~RpcServer() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void RpcServer::Run() {
  while (true) {
    std::vector<pollfd> watched{{.fd = stop_.get(), .events = POLLIN},
                                {.fd = listener_->fd(), .events = POLLIN}};
    for (const auto& [uid, user] : users_) {
      for (const FileDescriptor& connection : user.connections) {
        watched.push_back({.fd = connection.get(), .events = POLLRDHUP});
      }
    }
    const auto timeout = std::chrono::milliseconds(kIdleTime).count();
    poll(watched.data(), watched.size(), users_.empty() ? -1 : static_cast<int>(timeout));
    if (watched[0].revents != 0) return;

    std::set<int> ready;
    for (const pollfd& entry : watched) {
      if (entry.revents != 0) ready.insert(entry.fd);
    }
    for (auto& [uid, user] : users_) {
      if (!user.connections.empty()) user.last_active = Clock::now();
      std::erase_if(user.connections, [&](const FileDescriptor& connection) {
        return ready.contains(connection.get());
      });
    }
    std::erase_if(users_, [](const auto& entry) {
      return Clock::now() - entry.second.last_active >= kIdleTime;
    });

    if (!ready.contains(listener_->fd())) continue;
    if (auto connection = listener_->Accept()) {
      Admit(*std::move(connection));
    } else {
      // Out of descriptors, the listener stays readable, and this loop would spin.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
}

void RpcServer::Admit(UnixListener::Connection connection) {
  const bool limited = !backend_.job_settings.IsPrivileged(connection.uid);
  if (limited && users_.size() >= kMaxUsers && !users_.contains(connection.uid)) return;
  User& user = users_[connection.uid];
  if (limited && user.connections.size() >= kMaxConnectionsPerUser) return;

  FileDescriptor duplicate(fcntl(connection.socket.get(), F_DUPFD_CLOEXEC, 0));
  if (!duplicate.valid()) return;
  if (!user.server) user.server = std::make_unique<UserServer>(backend_, connection.uid);
  user.connections.push_back(std::move(duplicate));
  user.last_active = Clock::now();
  user.server->Adopt(std::move(connection.socket));
}

}  // namespace rooflined
