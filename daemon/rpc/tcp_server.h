#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "daemon/rpc/backend.h"
#include "daemon/rpc/tcp_settings.h"

namespace rooflined {

// Serves gRPC over TLS until it is destroyed.
class TcpServer {
 public:
  // `settings` must have an address.
  static absl::StatusOr<std::unique_ptr<TcpServer>> Start(const TcpSettings& settings,
                                                          const Backend& backend);
  virtual ~TcpServer() = default;

  // New connections get the certificate that the files hold now. Open ones last until it changes a
  // second time.
  virtual absl::Status ReloadKeys(const TcpSettings& settings) = 0;

  virtual std::string address() const = 0;
};

}  // namespace rooflined
