#include "daemon/metrics/address.h"

#include <arpa/inet.h>

#include <array>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

namespace rooflined {

absl::StatusOr<ListenAddress> ParseListenAddress(absl::string_view text) {
  const std::size_t colon = text.rfind(':');
  const absl::string_view host = text.substr(0, colon);
  std::uint32_t port = 0;
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > UINT16_MAX || host.find_first_of(", :/[]") != absl::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not an IPv4 address and a port; write ':10087' for every ",
                     "interface, or one such as '127.0.0.1:10087'"));
  }
  return ListenAddress{.host = std::string(host), .port = static_cast<std::uint16_t>(port)};
}

absl::StatusOr<Network> ParseNetwork(absl::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits('/', 1));
  const bool v6 = absl::StrContains(parts[0], ':');
  const int family = v6 ? AF_INET6 : AF_INET;
  const unsigned bits = v6 ? 128 : 32;
  std::array<unsigned char, 16> bytes{};
  unsigned prefix = bits;
  if (inet_pton(family, parts[0].c_str(), bytes.data()) != 1 ||
      (parts.size() == 2 && !absl::SimpleAtoi(parts[1], &prefix)) || prefix > bits) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not an IP address or network; write one such as '10.1.2.3' ",
                     "or '10.1.0.0/16' (host names are not looked up)"));
  }
  for (unsigned bit = prefix; bit < bits; ++bit) {
    bytes[bit / 8] &= static_cast<unsigned char>(~(0x80U >> bit % 8));
  }
  std::array<char, INET6_ADDRSTRLEN> address{};
  inet_ntop(family, bytes.data(), address.data(), address.size());
  return Network{.address = address.data(), .prefix_length = prefix, .ipv6 = v6};
}

}  // namespace rooflined
