#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <prometheus/metric_family.h>

namespace rooflined {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// A name that ends in _total is a counter's, and any other a gauge's.
struct Metric {
  const char* name;
  const char* help;
};

// The series of one scrape.
class Page {
 public:
  // An unset value makes no series.
  void Add(const Metric& metric, Labels labels, std::optional<double> value);
  std::string Text() const;

 private:
  std::vector<prometheus::MetricFamily> families_;
  std::map<const Metric*, std::size_t> places_;
};

}  // namespace rooflined
