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

  virtual std::string address() const = 0;
};

}  // namespace rooflined
