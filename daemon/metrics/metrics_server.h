#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "daemon/metrics/address.h"

struct mg_connection;
struct mg_context;

namespace rooflined {

class Accounting;
class Desk;
class Sampler;

struct WebSettings {
  ListenAddress listen_address{.port = 10087};
  // Empty allows everyone.
  std::vector<Network> allow;
  bool job_series = false;
  // Adds the user and the account to those.
  bool job_owners = false;

  bool operator==(const WebSettings&) const = default;
};

// Serves /metrics over HTTP until it is destroyed.
class MetricsServer {
 public:
  // A further connection waits until one of these ends.
  static constexpr int kMaxConnections = 64;
  // For a whole request to arrive, and for each write of the answer.
  static constexpr int kTimeoutMilliseconds = 2000;

  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const WebSettings& settings,
                                                              Sampler& sampler,
                                                              Accounting& accounting, Desk& desk);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

  // All but the address. A change closes the port for a moment.
  absl::Status Reload(WebSettings settings);

  // With the port that was really bound.
  const std::string& url() const { return url_; }

 private:
  MetricsServer(WebSettings settings, Sampler& sampler, Accounting& accounting, Desk& desk)
      : settings_(std::move(settings)), sampler_(sampler), accounting_(accounting), desk_(desk) {}

  absl::Status Listen();
  static int OnRequest(mg_connection* connection);

  WebSettings settings_;
  Sampler& sampler_;
  Accounting& accounting_;
  Desk& desk_;
  mg_context* context_ = nullptr;
  std::string url_;
};

}  // namespace rooflined
