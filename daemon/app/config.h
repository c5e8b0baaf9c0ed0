#pragma once

#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/types/span.h>

#include "daemon/app/cluster_settings.h"
#include "daemon/host/log.h"
#include "daemon/jobs/settings.h"
#include "daemon/metrics/metrics_server.h"
#include "daemon/rpc/default_socket.h"
#include "daemon/rpc/tcp_settings.h"
#include "daemon/sampling/settings.h"
#include "daemon/sessions/settings.h"

namespace rooflined {

struct Config {
  SamplingSettings sampling;
  JobSettings jobs;
  SessionSettings sessions;
  WebSettings web;
  TcpSettings tcp;
  ClusterSettings cluster;
  std::string socket = kDefaultSocket;
  std::string state_dir = "/var/lib/rooflined";
  std::string root = "/";
  // Empty means <root>/sys/fs/cgroup.
  std::string cgroup_root;
  LogLevel log_level = LogLevel::kInfo;
};

// A setting that is both a flag and a key of the file.
struct Setting {
  const char* flag;
  const char* value_name;
  // Empty for the top of the file.
  absl::string_view table;
  const char* key;
  const char* help;
  absl::Status (*apply)(absl::string_view text, Config& config);
};

absl::Span<const Setting> Settings();

// Sets what the file names, and leaves the rest.
absl::Status ReadConfigFile(const std::string& path, Config& config);

// What can be told only once the file and the flags have both been read.
absl::Status CheckAsWhole(const Config& config);

inline constexpr const char* kDefaultConfigFile = "/etc/rooflined/rooflined.toml";

// With no path, reads the default file if there is one.
absl::Status ReadConfigFileOrDefault(const std::optional<std::string>& path, Config& config);

}  // namespace rooflined
