#include "daemon/metrics/job_series.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "daemon/jobs/figures.h"
#include "daemon/metrics/page.h"

namespace rooflined {
namespace {

constexpr Metric kStoreUp{"store_up", "1 while job records can be stored, else 0."};
constexpr Metric kStoreBytes{"store_bytes", "Space that the job records take."};
constexpr Metric kUnsaved{"store_unsaved_records",
                          "Job records that wait in memory for the store."};
constexpr Metric kDropped{"store_dropped_records_total",
                          "Job records given up because the store stayed down."};

constexpr Metric kJobFlops{"job_flops_total", "Floating-point operations on a job's CPUs."};
constexpr Metric kJobActive{"job_cpu_active_seconds_total",
                            "Time running, summed over a job's CPUs."};
constexpr Metric kJobCores{"job_cores", "The cores that a job last had."};
constexpr Metric kJobBytes{"job_memory_bytes_total",
                           "A job's DRAM traffic, by how it was obtained."};
constexpr Metric kJobCounted{
    "job_counted_seconds_total",
    "Time that a job's totals represent. Its rate is the coverage, 0 to 1."};
constexpr Metric kJobInfo{"job_info", "Whose a job is."};
constexpr Metric kRestFlops{"unattributed_flops_total", "Floating-point operations of no job."};
constexpr Metric kRestBytes{"unattributed_memory_bytes_total", "DRAM traffic that went to no job."};

constexpr auto kDirections =
    std::to_array<std::pair<Quantity, const char*>>({{Quantity::kReadBytes, "read"},
                                                     {Quantity::kWriteBytes, "write"},
                                                     {Quantity::kCombinedBytes, "combined"}});

// Some collectors split label values at blanks and commas.
std::string Label(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == ' ' || c == ',' || absl::ascii_iscntrl(c); }, '_');
  return text;
}

Labels With(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

// A total that stands still would read as a rate of zero.
bool IsCounting(const Snapshot& snapshot, Source source) {
  return std::ranges::any_of(
      snapshot.sockets, [&](const SocketSnapshot& socket) { return socket.sources[source].up; });
}

// Like every counter, these begin at 0 with the daemon. After a crash a job's totals can be less
// than the last scrape's, and rate() would take all of them for growth.
void AddRun(const Snapshot& snapshot, const ListedRun& run, const Labels& job, Page& page) {
  const auto account = snapshot.accounts->owners.find(run.tag);
  const Usage& usage = account != snapshot.accounts->owners.end() ? *account->second : *run.usage;
  const Usage& before = *run.inherited;
  const auto counted = [&](Source source) {
    return usage.sources[source].counted_seconds - before.sources[source].counted_seconds;
  };
  const auto shown = [&](Source source) {
    return counted(source) > 0 && HasValue(usage, source) && IsCounting(snapshot, source);
  };
  const auto growth = [&](Source source, Quantity quantity) {
    return shown(source) ? std::optional(usage.total(quantity) - before.total(quantity))
                         : std::nullopt;
  };
  page.Add(kJobFlops, job, growth(Source::kFlops, Quantity::kFlops));
  page.Add(kJobActive, job, growth(Source::kCpuActive, Quantity::kActiveSeconds));
  if (run.cores > 0) page.Add(kJobCores, job, run.cores);
  for (const Source source : {Source::kFlops, Source::kCpuActive, Source::kMemory}) {
    page.Add(kJobCounted, With(job, {{"source", std::string(Name(source))}}), counted(source));
  }
  if (!shown(Source::kMemory)) return;
  for (const Method method : AllOf<Method>()) {
    if (usage.sources[Source::kMemory].covered[method] ==
        before.sources[Source::kMemory].covered[method])
      continue;
    for (const auto& [quantity, direction] : kDirections) {
      if (!usage.HasDirection(quantity)) continue;
      page.Add(kJobBytes,
               With(job, {{"direction", direction}, {"method", std::string(Name(method))}}),
               usage.amounts[method][quantity] - before.amounts[method][quantity]);
    }
  }
}

void AddRest(const Snapshot& snapshot, Page& page) {
  const auto rest = [&](Quantity quantity) {
    const bool counting = std::ranges::any_of(snapshot.sockets, [&](const SocketSnapshot& socket) {
      return socket.totals[quantity].has_value();
    });
    return counting ? std::optional(snapshot.accounts->rest[quantity]) : std::nullopt;
  };
  page.Add(kRestFlops, {}, rest(Quantity::kFlops));
  for (const auto& [quantity, direction] : kDirections) {
    page.Add(kRestBytes, {{"direction", direction}}, rest(quantity));
  }
}

}  // namespace

std::string RenderStoreSeries(const StoreHealth& store) {
  Page page;
  page.Add(kStoreUp, {}, store.up() ? 1 : 0);
  if (store.bytes) page.Add(kStoreBytes, {}, static_cast<double>(*store.bytes));
  page.Add(kUnsaved, {}, static_cast<double>(store.unsaved_runs));
  page.Add(kDropped, {}, static_cast<double>(store.dropped_runs));
  return page.Text();
}

std::string RenderJobSeries(const Snapshot& snapshot, const std::vector<ListedRun>& runs,
                            bool owners) {
  if (!snapshot.accounts) return "";
  Page page;
  for (const ListedRun& run : runs) {
    const Labels job{{"jobid", run.job_id}, {"run", absl::StrCat(run.run)}};
    AddRun(snapshot, run, job, page);
    if (!owners) continue;
    page.Add(kJobInfo,
             With(job, {{"uid", run.uid ? absl::StrCat(*run.uid) : ""},
                        {"user", Label(run.user)},
                        {"account", Label(run.account)}}),
             1);
  }
  AddRest(snapshot, page);
  return page.Text();
}

}  // namespace rooflined
