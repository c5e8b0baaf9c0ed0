#include "daemon/metrics/metrics_server.h"

#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <civetweb.h>

#include "daemon/host/log.h"
#include "daemon/jobs/accounting.h"
#include "daemon/metrics/exposition.h"
#include "daemon/metrics/job_series.h"
#include "daemon/metrics/session_series.h"

// prometheus-cpp's own server collects under one lock, so scrapers that each wait for a sweep would
// wait in turn. This uses the HTTP library beneath it.
namespace rooflined {
namespace {

// civetweb reports why it could not start through its log, on the starting thread.
thread_local std::string first_message;

int OnLogMessage(const mg_connection* /*connection*/, const char* message) {
  if (first_message.empty()) first_message = message;
  Log(LogLevel::kDebug, absl::StrCat("http: ", message));
  return 1;
}

int Respond(mg_connection* connection, int code, absl::string_view body) {
  std::string response = absl::StrFormat(
      "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: %d\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
      code, mg_get_response_code_text(connection, code), body.size());
  if (absl::string_view(mg_get_request_info(connection)->request_method) != "HEAD") {
    absl::StrAppend(&response, body);
  }
  mg_write(connection, response.data(), response.size());
  return code;
}

// civetweb drops whoever is not on it before a worker is spent. The last match decides.
std::string AccessControlList(const std::vector<Network>& allow) {
  std::string list = allow.empty() ? "+0.0.0.0/0" : "-0.0.0.0/0";
  for (const Network& network : allow) {
    if (!network.ipv6) absl::StrAppend(&list, ",+", network.address, "/", network.prefix_length);
  }
  return list;
}

}  // namespace

// Answers every request, so none reaches civetweb's file serving.
int MetricsServer::OnRequest(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const absl::string_view method = request.request_method;
  if (method != "GET" && method != "HEAD") return Respond(connection, 405, "Use GET.\n");
  if (absl::NullSafeStringView(request.local_uri) != "/metrics") {
    return Respond(connection, 404, "rooflined serves /metrics.\n");
  }
  const auto& self = *static_cast<const MetricsServer*>(request.user_data);
  const auto snapshot = self.sampler_.Fresh();
  if (!snapshot) return Respond(connection, 503, "rooflined is stopping.\n");
  std::string text = RenderMetrics(*snapshot, self.sampler_.AgeOf(*snapshot));
  text += RenderStoreSeries(self.accounting_.store_health());
  text += RenderSessionSeries(self.desk_);
  if (self.settings_.job_series) {
    text += RenderJobSeries(*snapshot, *self.accounting_.listed_runs(), self.settings_.job_owners);
  }
  return Respond(connection, 200, text);
}

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const WebSettings& settings,
                                                                    Sampler& sampler,
                                                                    Accounting& accounting,
                                                                    Desk& desk) {
  std::unique_ptr<MetricsServer> server(new MetricsServer(settings, sampler, accounting, desk));
  if (absl::Status listening = server->Listen(); !listening.ok()) return listening;
  return server;
}

absl::Status MetricsServer::Reload(WebSettings settings) {
  settings.listen_address = settings_.listen_address;
  if (settings == settings_ && context_ != nullptr) return absl::OkStatus();
  // civetweb takes its allow-list only at its start.
  if (context_ != nullptr) mg_stop(context_);
  settings_ = std::move(settings);
  return Listen();
}

absl::Status MetricsServer::Listen() {
  ListenAddress& address = settings_.listen_address;
  const std::string host = address.host.empty() ? "0.0.0.0" : address.host;
  const std::map<std::string, std::string> values{
      {"listening_ports", absl::StrCat(host, ":", address.port)},
      {"access_control_list", AccessControlList(settings_.allow)},
      {"num_threads", absl::StrCat(kMaxConnections)},
      {"request_timeout_ms", absl::StrCat(kTimeoutMilliseconds)},
  };
  std::vector<const char*> options;
  for (const auto& [key, value] : values)
    options.insert(options.end(), {key.c_str(), value.c_str()});
  options.push_back(nullptr);

  mg_callbacks callbacks{};
  callbacks.begin_request = OnRequest;
  callbacks.log_message = OnLogMessage;
  first_message.clear();
  context_ = mg_start(&callbacks, this, options.data());
  if (context_ == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot serve /metrics: ", first_message,
                                               "; choose another --web.listen-address"));
  }

  mg_server_port bound{};
  mg_get_server_ports(context_, 1, &bound);
  address.port = static_cast<std::uint16_t>(bound.port);
  url_ = absl::StrCat("http://", host, ":", address.port, "/metrics");
  return absl::OkStatus();
}

MetricsServer::~MetricsServer() {
  if (context_ != nullptr) mg_stop(context_);
}

}  // namespace rooflined
