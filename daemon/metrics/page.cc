#include "daemon/metrics/page.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <prometheus/text_serializer.h>

namespace rooflined {

void Page::Add(const Metric& metric, Labels labels, std::optional<double> value) {
  if (!value) return;
  const auto [place, first] = places_.try_emplace(&metric, families_.size());
  if (first) {
    const bool counter = absl::EndsWith(metric.name, "_total");
    families_.push_back(
        {.name = absl::StrCat("rooflined_", metric.name),
         .help = metric.help,
         .type = counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge});
  }
  prometheus::ClientMetric& series = families_[place->second].metric.emplace_back();
  series.label = std::move(labels);
  series.counter.value = series.gauge.value = *value;
}

std::string Page::Text() const { return prometheus::TextSerializer().Serialize(families_); }

}  // namespace rooflined
