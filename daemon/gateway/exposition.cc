#include "daemon/gateway/exposition.h"

#include <algorithm>
#include <map>
#include <optional>

#include <absl/strings/str_cat.h>

#include "common/machine/processor.h"
#include "common/model/fault.h"
#include "common/model/metric_fields.h"
#include "daemon/gateway/gpu_series.h"
#include "daemon/gateway/job_series.h"
#include "daemon/gateway/page.h"

namespace rooflined {
namespace {

constexpr Family kMemoryPeak{"memory_peak_bytes_per_second",
                             "Theoretical bandwidth of a socket's active channels."};
constexpr Family kHbmPeak{"hbm_peak_bytes_per_second", "What a socket's cores can draw from HBM."};
constexpr Family kFlopsPeak{
    "peak_flops_per_second",
    "Theoretical FMA throughput of a socket at its base or configured clock."};
constexpr Family kCounted{
    "counted_seconds_total",
    "Time that a source's totals represent. Its rate is the coverage, 0 to 1."};
constexpr Family kPartial{"partial_seconds_total",
                          "Time in which some CPUs were counted and others worked uncounted."};
constexpr Family kScaled{"scaled_seconds_total",
                         "The part of the counted time in which counts were scaled up from turns."};
constexpr Family kSourceUp{"source_up", "1 while a source is counting, else 0."};
constexpr Family kDiscarded{"discarded_intervals_total",
                            "Intervals of one CPU or socket whose counts were not believed."};
constexpr Family kCpuCounted{"percpu_counted_seconds_total",
                             "Time that one CPU's totals represent."};
constexpr Family kNodeInfo{"node_info", "The node's CPU, and whether it is simulated."};
constexpr Family kBuildInfo{"build_info", "The version of rooflined."};
constexpr Family kAge{"snapshot_age_seconds", "Time since the sweep that read these values began."};
constexpr Family kSweepDuration{"sweep_duration_seconds", "Time that the last sweep took."};
constexpr Family kSweepInterval{"sweep_interval_seconds", "The interval in force between sweeps."};
constexpr Family kSweeps{"sweeps_total", "Sweeps, regular and forced."};

constexpr Family kStoreUp{"store_up", "1 while job records can be stored, else 0."};
constexpr Family kStoreBytes{"store_bytes", "Space that the job records take."};
constexpr Family kUnsaved{"store_unsaved_records",
                          "Job records that wait in memory for the store."};
constexpr Family kDropped{"store_dropped_records_total",
                          "Job records given up because the store stayed down."};

constexpr Family kSessions{"sessions", "Measurements on demand that are going on."};
constexpr Family kLoans{"loans", "Loans of counters to other tools."};
constexpr Family kLentCpus{"lent_cpus", "CPUs whose core counters are lent."};
constexpr Family kLentSockets{"lent_sockets", "Sockets whose memory and L3 counters are lent."};

void AddTotals(const v1::SocketSnapshot& socket, Page& page) {
  const Labels::value_type of_socket{"socket", absl::StrCat(socket.socket())};
  for (const Metric metric : AllOf<Metric>()) {
    const MetricRow& row = RowOf(metric);
    page.Add(row.series, WithLabelOf(metric, {of_socket}), GetTotal(socket.totals(), metric));
    for (const v1::ChannelTotals& channel : socket.channels()) {
      const std::optional<double> total = GetTotal(channel.totals(), metric);
      if (!total) continue;
      page.Add(row.detail_series,
               WithLabelOf(metric, {of_socket, {"channel", absl::StrCat(channel.channel())}}),
               total);
    }
  }

  const v1::Peaks& peaks = socket.peaks();
  if (peaks.has_memory_bytes_per_second())
    page.Add(kMemoryPeak, {of_socket}, peaks.memory_bytes_per_second());
  if (peaks.has_hbm_bytes_per_second())
    page.Add(kHbmPeak, {of_socket}, peaks.hbm_bytes_per_second());
  if (!peaks.has_double_flops_per_second()) return;
  page.Add(kFlopsPeak, {of_socket, {"precision", "double"}}, peaks.double_flops_per_second());
  page.Add(kFlopsPeak, {of_socket, {"precision", "single"}}, peaks.single_flops_per_second());
}

void AddCpuTotals(const internal::v1::CpuTotals& cpu, Page& page) {
  const Labels labels{{"socket", absl::StrCat(cpu.socket())}, {"cpu", absl::StrCat(cpu.cpu())}};
  for (const Metric metric : PerCpuMetrics()) {
    const std::optional<double> total = GetTotal(cpu.totals(), metric);
    if (!total || RowOf(metric).detail_series.name == nullptr) continue;
    page.Add(RowOf(metric).detail_series, WithLabelOf(metric, labels), total);
    if (metric != MetricsOf(SourceOf(metric)).front()) continue;
    const std::string source(Name(SourceOf(metric)));
    page.Add(kCpuCounted, {{"source", source}, labels[0], labels[1]},
             cpu.counted_seconds().at(source));
  }
}

void AddSource(const v1::Snapshot& snapshot, Source source, Page& page) {
  const std::string name(Name(source));
  bool has_been_up = false;
  std::map<std::string, double> discarded;
  for (const v1::SocketSnapshot& socket : snapshot.sockets()) {
    const auto state = std::ranges::find(socket.sources(), name, &v1::SourceState::source);
    if (state == socket.sources().end()) continue;
    const Labels labels{{"source", name}, {"socket", absl::StrCat(socket.socket())}};
    page.Add(kSourceUp, {labels[0], labels[1], {"access", state->access()}}, state->up() ? 1 : 0);
    for (const auto& [reason, count] : state->discarded_intervals())
      discarded[reason] += static_cast<double>(count);
    // Omit the counted seconds only of a source that has never worked. For one that has failed
    // since, they are still exported, so that its coverage reads 0.
    if (!state->up() && state->counted_seconds() == 0) continue;
    has_been_up = true;
    page.Add(kCounted, labels, state->counted_seconds());
    page.Add(kScaled, labels, state->scaled_seconds());
    if (IsPerCpu(source)) page.Add(kPartial, labels, state->partial_seconds());
  }
  for (const Discard each : AllOf<Discard>()) {
    const std::string reason(Name(each));
    // Export a count of 0 too, because Prometheus's increase() would miss the first discard if the
    // series began at 1.
    if (has_been_up || discarded[reason] > 0)
      page.Add(kDiscarded, {{"source", name}, {"reason", reason}}, discarded[reason]);
  }
}

void AddStoreAndGrants(const internal::v1::Scrape& scrape, Page& page) {
  if (const internal::v1::Store& store = scrape.store(); scrape.has_store()) {
    page.Add(kStoreUp, {}, store.up() ? 1 : 0);
    if (store.has_bytes()) page.Add(kStoreBytes, {}, store.bytes());
    page.Add(kUnsaved, {}, store.unsaved_records());
    page.Add(kDropped, {}, store.dropped_records());
  }
  if (const internal::v1::Grants& grants = scrape.grants(); scrape.has_grants()) {
    page.Add(kSessions, {}, grants.sessions());
    page.Add(kLoans, {}, grants.loans());
    page.Add(kLentCpus, {}, grants.lent_cpus());
    page.Add(kLentSockets, {}, grants.lent_sockets());
  }
}

}  // namespace

std::string RenderMetrics(const internal::v1::Scrape& scrape, bool job_owners) {
  const v1::Snapshot& snapshot = scrape.snapshot();
  Page page;
  page.Add(kNodeInfo,
           {{"microarchitecture", scrape.microarchitecture()},
            {"model", ModelLabel(scrape.model())},
            {"simulated", snapshot.simulated() ? "true" : "false"}},
           1);
  page.Add(kBuildInfo, {{"version", ROOFLINED_VERSION}}, 1);
  for (const v1::SocketSnapshot& socket : snapshot.sockets()) AddTotals(socket, page);
  for (const internal::v1::CpuTotals& cpu : scrape.cpus()) AddCpuTotals(cpu, page);
  for (const Source source : PublishedSources()) AddSource(snapshot, source, page);
  page.Add(kAge, {}, snapshot.age_seconds());
  page.Add(kSweepDuration, {}, snapshot.sweep_duration_seconds());
  page.Add(kSweepInterval, {}, snapshot.interval_seconds());
  page.Add(kSweeps, {}, static_cast<double>(snapshot.sequence()));
  AddStoreAndGrants(scrape, page);
  AddJobSeries(scrape, job_owners, page);
  AddGpuSeries(scrape, page);
  return page.Text();
}

}  // namespace rooflined
