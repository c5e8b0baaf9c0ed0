#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "daemon/rpc/tcp_settings.h"

namespace rooflined {

// Both in PEM.
struct KeyPair {
  std::string certificate, private_key;

  bool operator==(const KeyPair&) const = default;
};

// Checks that the two belong together. gRPC would take any text, and then fail each handshake.
absl::StatusOr<KeyPair> ReadKeyPair(const TcpSettings& settings);

}  // namespace rooflined
