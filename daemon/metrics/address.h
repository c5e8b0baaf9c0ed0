#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace rooflined {

struct ListenAddress {
  // Empty means every interface.
  std::string host;
  // 0 lets the kernel choose.
  std::uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

// ":10087", "127.0.0.1:10087" or "name:10087". Debian builds the HTTP library without IPv6.
absl::StatusOr<ListenAddress> ParseListenAddress(absl::string_view text);

// Addresses that share a prefix.
struct Network {
  // With the bits after the prefix cleared.
  std::string address;
  unsigned prefix_length;
  bool ipv6;

  bool operator==(const Network&) const = default;
};

// "10.1.0.0/16", "fd00::/8" or a single address.
absl::StatusOr<Network> ParseNetwork(absl::string_view text);

}  // namespace rooflined
