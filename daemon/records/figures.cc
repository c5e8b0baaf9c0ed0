#include "daemon/records/figures.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/container/btree_set.h>
#include <absl/strings/str_join.h>

#include "common/base/cpu_list.h"
#include "common/model/figure.h"
#include "common/model/metric_fields.h"
#include "common/pmu/catalogue.h"
#include "daemon/records/gpu_figures.h"
#include "daemon/records/shared_figures.h"
#include "daemon/records/socket_figures.h"

namespace rooflined {
namespace {

// Lists the reasons why a source was not counted, starting with the one that lasted longest. Any
// other reason is left out if it accounts for under 0.5% of the time.
std::string Reason(const SourceUsage& time, const std::string& fault) {
  std::vector<std::pair<double, absl::string_view>> gaps{
      {time.pending, "the last interval has not been swept yet"}};
  for (const Gap gap : AllOf<Gap>()) {
    const bool explained = gap == Gap::kNotCounted && !fault.empty();
    gaps.emplace_back(time.gaps[gap], explained ? fault : Explain(gap));
  }
  std::ranges::sort(gaps, std::greater());
  std::vector<absl::string_view> reasons;
  for (const auto& [seconds, reason] : gaps) {
    if (seconds > (reasons.empty() ? 0 : 0.005 * time.total())) reasons.push_back(reason);
  }
  return absl::StrJoin(reasons, "; ");
}

class FigureMaker {
 public:
  FigureMaker(const Usage& usage, const NodeFacts& node, bool has_cpus)
      : usage_(usage), node_(node), has_cpus_(has_cpus) {}

  v1::Figure Total(Metric metric) const {
    const Source source = SourceOf(metric);
    const SourceUsage& time = usage_.sources[source];
    v1::Figure figure = Quality(source);
    if (!IsPerCpu(source)) {
      FillSharedFigure(usage_, metric, figure);
      return figure;
    }
    if (HasValue(usage_, source)) {
      figure.set_value(usage_.total(metric));
      figure.set_counted_seconds(time.counted_seconds);
    }
    if (usage_.partial[metric] > 0) {
      figure.set_lower_bound(usage_.amounts[Method::kExact][metric] + usage_.partial[metric]);
    }
    const bool undivided = std::ranges::any_of(
        AllOf<Gap>(), [&](Gap gap) { return HasBound(gap) && time.gaps[gap] > 0; });
    if (time.bounded > 0 && undivided) {
      figure.set_upper_bound(usage_.bounds[metric]);
      figure.set_upper_bound_coverage(Coverage(time.bounded, time.total()));
      if (!figure.has_value()) figure.set_coverage(figure.upper_bound_coverage());
    }
    return figure;
  }

  v1::Figure FlopsPerByte() const {
    const v1::Figure flops = Quality(Source::kFlops);
    const v1::Figure bytes = Total(Metric::kCombinedBytes);
    v1::Figure figure;
    figure.set_coverage(0);
    figure.set_reason((flops.coverage() < bytes.coverage() && bytes.has_value()) ||
                              flops.coverage() == 0
                          ? flops.reason()
                          : bytes.reason());
    if (flops.coverage() == 0) return figure;
    if (bytes.has_value()) {
      figure.set_coverage(Coverage(usage_.joint.seconds, usage_.sources[Source::kMemory].total()));
      figure.set_method(std::max(flops.method(), bytes.method()));
      SetRatio(usage_.joint.flops, usage_.joint.bytes,
               usage_.joint.seconds > 0 ? "the job caused no memory traffic"
                                        : "FLOPs and bytes were never both counted in full",
               figure);
      if (figure.coverage() < 1 && figure.reason().empty())
        figure.set_reason("its FLOPs and its bytes were not both known for the rest");
    }
    FillIntensityRange(usage_, figure);
    return figure;
  }

 private:
  // A figure with the source's coverage, method and reason, and no numbers yet.
  v1::Figure Quality(Source source) const {
    const SourceUsage& time = usage_.sources[source];
    v1::Figure figure;
    figure.set_coverage(0);
    figure.set_reason(time.total() > 0 ? Reason(time, node_.faults[source])
                      : has_cpus_      ? "its CPUs have not been read yet"
                                       : "no process of the job was seen running on this node");
    if (!HasValue(usage_, source)) return figure;
    figure.set_coverage(Coverage(time.total_covered(), time.total()));
    figure.set_method(ToProto(*time.weakest()));
    return figure;
  }

  static void SetRatio(double above, double below, const char* if_undefined, v1::Figure& figure) {
    if (below > 0) return figure.set_value(above / below);
    figure.clear_method();
    figure.set_reason(if_undefined);
  }

  const Usage& usage_;
  const NodeFacts& node_;
  bool has_cpus_;
};

// Whether a record has a figure for the metric, if only to say why there is no value.
bool IsRecorded(Metric metric, const Usage& usage, const NodeFacts& node) {
  if (metric == Metric::kHbmReadBytes || metric == Metric::kHbmWriteBytes) {
    return usage.bounds[Metric::kHbmReadBytes] > 0 ||
           std::ranges::any_of(node.peaks, [](const auto& socket) {
             return socket.second.hbm_bytes_per_second.has_value();
           });
  }
  if (SourceOf(metric) == Source::kMemory) {
    // The hardware counts either reads and writes separately, or only their sum.
    const EventSet* set =
        CatalogueFor(node.machine->processor.microarchitecture).Find(Source::kMemory);
    const bool combined = set != nullptr && set->events.front().metric == Metric::kCombinedBytes;
    return combined == (metric == Metric::kCombinedBytes);
  }
  return !RowOf(metric).rare || usage.bounds[metric] > 0;
}

// Gives the record the sum of its reads and writes, if resctrl has measured that and not the reads.
// The writes then keep only their range, so that a reader who adds all three counts nothing twice.
void FillSumOfTraffic(const Usage& usage, const FigureMaker& make, v1::JobRecord& record) {
  record.clear_memory_combined_bytes();
  const v1::Figure& reads = record.memory_read_bytes();
  v1::Figure& writes = *record.mutable_memory_write_bytes();
  const v1::Figure sum = make.Total(Metric::kCombinedBytes);
  const bool is_tighter =
      sum.upper_bound() - sum.lower_bound() < 0.9 * (reads.upper_bound() - reads.lower_bound() +
                                                     writes.upper_bound() - writes.lower_bound());
  if (usage.sources[Source::kMemory].bounded == 0 || reads.has_value() || !is_tighter) return;
  *record.mutable_memory_combined_bytes() = sum;
  if (!writes.has_value() || !sum.has_value()) return;
  writes.clear_value();
  writes.clear_method();
  writes.clear_counted_seconds();
  writes.set_reason(reads.reason());
}

// The event misses the lines that Zen 3's and 4's L2 prefetcher fetches, so this is an estimate.
void FillRemoteReads(const Usage& usage, const FigureMaker& make, v1::JobRecord& record) {
  record.clear_remote_read_bytes();
  if (!HasValue(usage, Source::kRemoteFills)) return;
  const v1::Figure fills = make.Total(Metric::kRemoteFills);
  *record.mutable_remote_read_bytes() =
      GrowthFigure(kLineBytes * fills.value(), fills.counted_seconds(), usage.running_seconds,
                   v1::METHOD_ESTIMATED);
}

// Sets the record's peak rates. If a peak is unknown for one of the job's sockets, the record keeps
// its previous value.
void FillPeaks(const Usage& usage, const NodeFacts& node, v1::JobRecord& record) {
  std::map<SocketId, double> core_seconds;
  for (const auto& [cpu, core] : usage.cores) core_seconds[core.socket] += core.owned_seconds;
  if (usage.owning_seconds == 0) return;

  const auto sum = [&](std::optional<double> Peaks::* peak, bool by_core) -> std::optional<double> {
    double total = 0;
    for (const auto& [id, seconds] : core_seconds) {
      const auto socket = std::ranges::find(node.machine->sockets, id, &Socket::id);
      if (socket == node.machine->sockets.end() || !(node.peaks.at(id).*peak)) return std::nullopt;
      const double cores = seconds / usage.owning_seconds;
      total += *(node.peaks.at(id).*peak) *
               (by_core ? cores / static_cast<double>(socket->cores.size()) : 1);
    }
    return std::round(total);
  };
  for (const auto& [peak, set] : kPeakFields) {
    if (const auto value = sum(peak, /*by_core=*/true)) (record.mutable_peaks()->*set)(*value);
  }
  if (const auto whole = sum(&Peaks::memory_bytes_per_second, /*by_core=*/false)) {
    record.set_socket_memory_peak_bytes_per_second(*whole);
  }
  if (const auto whole = sum(&Peaks::measured_memory_bytes_per_second, /*by_core=*/false)) {
    record.set_socket_measured_memory_bytes_per_second(*whole);
  }
  if (const auto clock = sum(&Peaks::clock_hertz, /*by_core=*/false)) {
    record.mutable_peaks()->set_clock_hertz(*clock / static_cast<double>(core_seconds.size()));
  }
}

std::optional<v1::Spread> SpreadOf(const Usage& usage, double CoreUsage::* amount,
                                   double CoreUsage::* seconds, double ceiling) {
  std::optional<v1::Spread> spread;
  double amounts = 0;
  double counted = 0;
  for (const auto& [cpu, core] : usage.cores) {
    if (core.*seconds == 0) continue;
    const double rate = std::min(core.*amount / core.*seconds, ceiling);
    if (!spread) spread.emplace().set_least(rate);
    spread->set_least(std::min(spread->least(), rate));
    spread->set_greatest(std::max(spread->greatest(), rate));
    amounts += rate * core.*seconds;
    counted += core.*seconds;
  }
  if (spread) spread->set_mean(std::clamp(amounts / counted, spread->least(), spread->greatest()));
  return spread;
}

void FillSpreads(const Usage& usage, v1::JobRecord& record) {
  record.clear_core_activity();
  record.clear_core_flops_per_second();
  const auto activity =
      SpreadOf(usage, &CoreUsage::active_seconds, &CoreUsage::active_counted_seconds, 1);
  if (activity && HasValue(usage, Source::kCpuActive)) *record.mutable_core_activity() = *activity;
  const auto flops =
      SpreadOf(usage, &CoreUsage::flops, &CoreUsage::flops_counted_seconds, INFINITY);
  if (flops && HasValue(usage, Source::kFlops)) *record.mutable_core_flops_per_second() = *flops;
}

}  // namespace

// Withholds a value that may reflect only the job's first moments, before another job or a loan
// began. The time counted for the job must exceed both 5% of the time for which an upper bound
// is known, and 1% of the time in which other tools had the counters.
bool HasValue(const Usage& usage, Source source) {
  const SourceUsage& time = usage.sources[source];
  return time.total_covered() > 0.05 * time.bounded &&
         time.total_covered() > 0.01 * (time.gaps[Gap::kLent] + time.gaps[Gap::kProfiler]);
}

std::uint32_t CountCores(const std::string& cpu_list, const NodeFacts& node) {
  absl::btree_set<std::size_t> cores;
  for (const CpuId cpu : ParseCpuList(cpu_list).value_or(std::vector<CpuId>{})) {
    if (node.machine->IsOnline(cpu)) cores.insert(node.layout.of(cpu).core);
  }
  return static_cast<std::uint32_t>(cores.size());
}

std::uint32_t MeanCores(const Usage& usage) {
  double seconds = 0;
  for (const auto& [cpu, core] : usage.cores) seconds += core.owned_seconds;
  return seconds > 0 ? static_cast<std::uint32_t>(std::ceil(seconds / usage.owning_seconds - 0.01))
                     : 0;
}

void FillFigures(const Usage& usage, const NodeFacts& node, v1::JobRecord& record) {
  using enum Metric;
  const Processor& processor = node.machine->processor;
  record.set_hostname(node.hostname);
  record.set_simulated(record.simulated() || node.machine->simulated);
  record.set_model(processor.name);
  record.set_microarchitecture(std::string(Name(processor.microarchitecture)));

  const FigureMaker make(usage, node, !record.cpus().empty() || !record.step_id().empty());
  for (const Metric metric : RecordedMetrics()) {
    if (IsRecorded(metric, usage, node)) MutableFigure(record, metric) = make.Total(metric);
  }
  if (record.has_memory_read_bytes()) FillSumOfTraffic(usage, make, record);
  FillBases(usage, record);
  *record.mutable_flops_per_byte() = make.FlopsPerByte();
  *record.mutable_vector_share() = NoVectorShare();
  record.clear_fp_microops();
  if (HasValue(usage, Source::kFpMicroOps))
    record.set_fp_microops(usage.total(kScalarMicroOps) + usage.total(kVectorMicroOps));
  record.clear_single_flops();
  if (HasValue(usage, Source::kPrecision) && HasValue(usage, Source::kFlops)) {
    v1::Figure& single = *record.mutable_single_flops() = make.Total(kSingleFlops);
    single.set_value(single.value() +
                     RateOf(make.Total(kFlopsOn16Lanes)).value_or(0) * single.counted_seconds());
  }
  FillRemoteReads(usage, make, record);
  if (usage.shared_cpu_seconds > 0) record.set_shared_cpu_seconds(usage.shared_cpu_seconds);
  FillPeaks(usage, node, record);
  FillSpreads(usage, record);
  FillSockets(usage, node, record);
  FillGpus(usage, node, record);
}

}  // namespace rooflined
