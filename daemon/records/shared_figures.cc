#include "daemon/records/shared_figures.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "common/model/figure.h"

namespace rooflined {
namespace {

// A metric keeps its value, with a lower coverage, if it had only a range for up to this share of
// the measured time.
constexpr double kMostWideShare = 0.1;

constexpr auto kBases = EnumTable<Basis, v1::Basis>(
    {v1::BASIS_NODE, v1::BASIS_SOCKETS, v1::BASIS_L3_CACHES, v1::BASIS_RESCTRL_GROUP,
     v1::BASIS_FILLS, v1::BASIS_CORE_ENERGY, v1::BASIS_CYCLES});

// Whether two bounds differ by more than the rounding errors of their sums.
bool Differ(double lower, double upper) { return upper - lower > 1e-9 * upper; }

// Why a metric had only a range in time for which other metrics of its source had a value.
absl::string_view WhyOnlyRange(const Usage& usage, Metric metric) {
  if (RowOf(metric).rare)
    return "the job shared a socket, and nothing counts this for a part of one";
  if (usage.total(Metric::kCombinedBytes) > 0 && !usage.sum_only)
    return "the node was shared, and resctrl counted only the sum of the job's reads and writes";
  const auto& bases = usage.memory_bases;
  if (bases[Basis::kGroup] > bases[Basis::kFills]) return Explain(Gap::kWriteBacks);
  if (bases[Basis::kFills] > 0)
    return "the node was shared, and without resctrl nothing counts a job's own writes";
  return "the node was shared, and some of its traffic may have been others'";
}

void SetValue(const Usage& usage, Metric metric, v1::Figure& figure) {
  const SharedUsage& sums = usage.shared[metric];
  const SourceUsage& time = usage.sources[SourceOf(metric)];
  const SharedUsage& traffic = usage.shared[Metric::kCombinedBytes];
  const double all = sums.value + sums.wide_value;
  if (IsNarrow(all, sums.wide_error, SourceOf(metric) == Source::kMemory ? traffic.value : 0)) {
    figure.set_value(PublishedAmount(metric, all));
    figure.set_counted_seconds(time.counted_seconds);
    return;
  }
  const absl::string_view why = WhyOnlyRange(usage, metric);
  figure.set_reason(figure.reason().empty() ? std::string(why)
                                            : absl::StrCat(why, "; ", figure.reason()));
  if (sums.wide_seconds > kMostWideShare * time.total_covered()) {
    figure.set_coverage(0);
    figure.clear_method();
    return;
  }
  figure.set_value(PublishedAmount(metric, sums.value));
  figure.set_counted_seconds(time.counted_seconds - sums.wide_seconds);
  figure.set_coverage(Coverage(time.total_covered() - sums.wide_seconds, time.total()));
}

}  // namespace

void FillSharedFigure(const Usage& usage, Metric metric, v1::Figure& figure) {
  if (figure.method() != v1::METHOD_UNSPECIFIED) SetValue(usage, metric, figure);
  const SourceUsage& time = usage.sources[SourceOf(metric)];
  const double lower = usage.shared[metric].lower;
  const double upper = usage.bounds[metric];
  const bool is_exact =
      figure.has_value() && figure.method() != v1::METHOD_ESTIMATED && !Differ(lower, upper);
  if (time.bounded == 0 || is_exact) return;
  figure.set_lower_bound(PublishedAmount(metric, lower));
  figure.set_upper_bound(RowOf(metric).coarse ? std::ceil(upper) : upper);
  figure.set_upper_bound_coverage(Coverage(time.bounded, time.total()));
  if (!figure.has_value()) figure.set_coverage(figure.upper_bound_coverage());
}

void FillIntensityRange(const Usage& usage, v1::Figure& figure) {
  const JointUsage& joint = usage.joint;
  if (!Differ(joint.least_bytes, joint.most_bytes)) return;
  figure.set_lower_bound(joint.bounded_flops / joint.most_bytes);
  if (joint.least_bytes > 0) figure.set_upper_bound(joint.bounded_flops / joint.least_bytes);
  figure.set_upper_bound_coverage(
      Coverage(joint.bounded_seconds, usage.sources[Source::kMemory].total()));
  if (!figure.has_value()) figure.set_coverage(figure.upper_bound_coverage());
}

void FillBases(const Usage& usage, v1::JobRecord& record) {
  const auto fill = [&](Source source, const EnumArray<Basis, double>& seconds, auto& shares) {
    shares.Clear();
    for (const Basis basis : AllOf<Basis>()) {
      if (seconds[basis] == 0) continue;
      v1::BasisShare& share = *shares.Add();
      share.set_basis(kBases[basis]);
      share.set_share_of_time(Coverage(seconds[basis], usage.sources[source].total()));
    }
  };
  fill(Source::kMemory, usage.memory_bases, *record.mutable_memory_bases());
  fill(Source::kEnergy, usage.energy_bases, *record.mutable_energy_bases());
}

}  // namespace rooflined
