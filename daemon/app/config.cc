#include "daemon/app/config.h"

#include <array>

#include "daemon/app/toml_reader.h"
#include "daemon/app/values.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

template <std::string Config::* kMember>
absl::Status SetPath(absl::string_view text, Config& config) {
  if (text.empty())
    return absl::InvalidArgumentError("the path is empty; give one, or leave it out");
  config.*kMember = std::string(text);
  return absl::OkStatus();
}

absl::Status SetInterval(absl::string_view text, Config& config) {
  return Store(ParseDuration(text, 100ms, 60s), config.sampling.interval);
}

absl::Status SetAccess(absl::string_view text, Config& config) {
  return Store(
      ParseChoice<std::optional<Access>>(text, {{"auto", std::nullopt}, {"msr", Access::kMsr}}),
      config.sampling.access);
}

absl::Status SetListenAddress(absl::string_view text, Config& config) {
  return Store(ParseListenAddress(text), config.web.listen_address);
}

absl::Status SetLogLevel(absl::string_view text, Config& config) {
  return Store(ParseChoice<LogLevel>(text, {{"debug", LogLevel::kDebug},
                                            {"info", LogLevel::kInfo},
                                            {"warning", LogLevel::kWarning},
                                            {"error", LogLevel::kError}}),
               config.log_level);
}

constexpr auto kSettings = std::to_array<Setting>({
    {"--web.listen-address", "ADDRESS", "web", "listen_address",
     "Where to serve /metrics; ':port' is every interface (:10087)", SetListenAddress},
    {"--socket", "PATH", "", "socket", "The gRPC socket (/run/rooflined/rooflined.sock)",
     SetPath<&Config::socket>},
    {"--interval", "DURATION", "", "interval", "Time between sweeps, from 100ms to 60s (5s)",
     SetInterval},
    {"--access", "ROUTE", "", "access", "The route to the counters: auto or msr (auto)", SetAccess},
    {"--root", "DIR", "", "root", "Where dev/, sys/, proc/ and run/ are (/)",
     SetPath<&Config::root>},
    {"--state-dir", "DIR", "", "state_dir", "For state that outlives a boot (/var/lib/rooflined)",
     SetPath<&Config::state_dir>},
    {"--cgroup-root", "DIR", "", "cgroup_root",
     "Reserved for job accounting (<root>/sys/fs/cgroup)", SetPath<&Config::cgroup_root>},
    {"--log-level", "LEVEL", "", "log_level", "debug, info, warning or error (info)", SetLogLevel},
});

void ReadWeb(const TomlTable& web, Config& config) {
  web.Texts("allow", [&](absl::string_view text) {
    return Store(ParseNetwork(text), config.web.allow.emplace_back());
  });
  config.sampling.per_cpu_totals = web.Boolean("per_cpu_series").value_or(false);
}

ModelSettings ReadModel(const std::string& name, const TomlTable& table) {
  return {.model = name,
          .memory_peak_bytes_per_second = table.Number("memory_peak_bytes_per_second", 1e9, 1e14),
          .peak_clock_hertz = table.Number("peak_clock_hertz", 1e8, 1e10)};
}

}  // namespace

absl::Span<const Setting> Settings() { return kSettings; }

absl::Status ReadConfigFile(const std::string& path, Config& config) {
  return ReadToml(path, [&](TomlTable top) {
    const TomlTable web = top.Table("web");
    for (const Setting& setting : kSettings) {
      (setting.table == "web" ? web : top).Text(setting.key, [&](absl::string_view text) {
        return setting.apply(text, config);
      });
    }
    ReadWeb(web, config);
    for (const auto& [name, table] : top.NamedTables("model")) {
      config.sampling.models.push_back(ReadModel(name, table));
    }
  });
}

}  // namespace rooflined
