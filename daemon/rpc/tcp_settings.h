#pragma once

#include <optional>
#include <string>

#include "daemon/metrics/address.h"

namespace rooflined {

struct TcpSettings {
  // Unset means off.
  std::optional<ListenAddress> listen_address;
  // PEM files.
  std::string certificate, private_key;
  // Empty means MUNGE's default.
  std::string munge_socket;
};

}  // namespace rooflined
