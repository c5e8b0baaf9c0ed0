#include "daemon/rpc/tcp_server.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <array>
#include <mutex>
#include <thread>
#include <utility>

#include <grpcpp/grpcpp.h>

#include "daemon/rpc/gate.h"
#include "daemon/rpc/key_pair.h"
#include "daemon/rpc/server_setup.h"
#include "daemon/rpc/tcp_listener.h"

namespace rooflined {
namespace {

using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

constexpr int kMaxThreads = 256;
constexpr std::size_t kMaxBufferBytes = 32 << 20;
constexpr int kHandshakeMilliseconds = 10'000;
constexpr int kIdleMilliseconds = 30'000;
// A host that dies must not keep its sessions and loans.
constexpr int kKeepaliveMilliseconds = 20'000;

std::shared_ptr<grpc::ServerCredentials> TlsWith(const KeyPair& keys) {
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({keys.private_key, keys.certificate});
  return grpc::SslServerCredentials(options);
}

// A gRPC server keeps the certificate that it started with, so each certificate has its own.
struct Generation {
  KeyPair keys;
  std::unique_ptr<Acceptor> acceptor;
  std::unique_ptr<grpc::Server> server;

  ~Generation() {
    if (server) server->Shutdown(std::chrono::system_clock::now());
  }
};

std::unique_ptr<Generation> StartGeneration(const KeyPair& keys, const Gate& gate) {
  PrepareGrpc();
  auto generation = std::make_unique<Generation>();
  generation->keys = keys;
  grpc::ServerBuilder builder;
  for (const auto& service : gate.services()) builder.RegisterService(service.get());
  generation->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, TlsWith(keys));
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(kMaxThreads).Resize(kMaxBufferBytes));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  generation->server = StartServer(builder);
  return generation;
}

class Server final : public TcpServer {
 public:
  Server(TcpListener listener, const TcpSettings& settings, const Backend& backend)
      : listener_(std::move(listener)), gate_(backend, settings.munge_socket) {}

  ~Server() override {
    eventfd_write(stop_.get(), 1);
    if (thread_.joinable()) thread_.join();
  }

  void Serve() {
    thread_ = std::thread(&Server::Run, this);
    pthread_setname_np(thread_.native_handle(), "tcp-accept");
  }

  absl::Status ReloadKeys(const TcpSettings& settings) override {
    const auto keys = ReadKeyPair(settings);
    if (!keys.ok() || (current_ && current_->keys == *keys)) return keys.status();
    std::unique_ptr<Generation> next = StartGeneration(*keys, gate_);
    if (!next->server)
      return absl::InternalError("gRPC cannot start its server; see the log at log_level 'debug'");
    previous_.reset();
    const std::lock_guard lock(mutex_);
    previous_ = std::exchange(current_, std::move(next));
    return absl::OkStatus();
  }

  std::string address() const override { return listener_.address(); }

 private:
  void Run() {
    std::array watched{pollfd{.fd = stop_.get(), .events = POLLIN},
                       pollfd{.fd = listener_.fd(), .events = POLLIN}};
    while (poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
      if (auto connection = listener_.Accept()) {
        Acceptor::NewConnectionParameters parameters;
        parameters.listener_fd = listener_.fd();
        parameters.fd = connection->Release();
        const std::lock_guard lock(mutex_);
        current_->acceptor->HandleNewConnection(&parameters);
      } else {
        // A flood, or a lack of descriptors, must not make this loop spin.
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
      }
    }
  }

  TcpListener listener_;
  Gate gate_;
  std::mutex mutex_;
  std::unique_ptr<Generation> current_, previous_;
  FileDescriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TcpServer>> TcpServer::Start(const TcpSettings& settings,
                                                            const Backend& backend) {
  auto listener = TcpListener::Listen(*settings.listen_address);
  if (!listener.ok()) return listener.status();
  auto server = std::make_unique<Server>(*std::move(listener), settings, backend);
  if (absl::Status loaded = server->ReloadKeys(settings); !loaded.ok()) return loaded;
  server->Serve();
  return server;
}

}  // namespace rooflined
