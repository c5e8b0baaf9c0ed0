#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rooflined {

// How rooflinectl finds whole jobs. The daemon only checks these, so that one file serves both.
struct ClusterSettings {
  // %n is the node's name.
  std::string address = "%n";
  // Unset means that of the TCP listener.
  std::optional<std::uint16_t> port;
  // Empty means the listener's own certificate.
  std::string ca_certificate;
  // The name in the nodes' certificate. Empty means each node's address.
  std::string server_name;
  // Empty means none.
  std::string archive;
};

}  // namespace rooflined
