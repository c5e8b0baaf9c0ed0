#include "daemon/host/host.h"

#include <sys/utsname.h>

#include <absl/strings/ascii.h>

namespace rooflined {

std::string ReadSetting(Host& host, absl::string_view path) {
  std::string text = host.ReadFile(path).value_or("");
  absl::StripAsciiWhitespace(&text);
  return text;
}

std::string Hostname() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

}  // namespace rooflined
