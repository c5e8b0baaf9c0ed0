#include "daemon/sampling/usage.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rooflined {
namespace {

template <class Enum>
double Sum(const EnumArray<Enum, double>& array) {
  return std::accumulate(array.values.begin(), array.values.end(), 0.0);
}

}  // namespace

absl::string_view Name(Method method) {
  constexpr EnumArray<Method, absl::string_view> kNames{{"exact", "scaled", "estimated"}};
  return kNames[method];
}

double SourceUsage::total_covered() const { return Sum(covered); }

double SourceUsage::total() const { return Sum(covered) + pending + Sum(gaps); }

std::optional<Method> SourceUsage::weakest() const {
  std::optional<Method> found;
  for (const Method method : AllOf<Method>()) {
    if (covered[method] > 0) found = method;
  }
  return found;
}

double Usage::total(Quantity quantity) const {
  double sum = 0;
  for (const Amounts& each : amounts.values) sum += each[quantity];
  return sum;
}

bool Usage::settled() const {
  return std::ranges::all_of(sources.values, [](const SourceUsage& s) { return s.pending == 0; });
}

void Usage::AddUnwatched(double seconds, double cpus) {
  running_seconds += seconds;
  for (const Source source : kOwnedSources) {
    sources[source].gaps[Gap::kNotWatched] += seconds * cpus;
  }
  for (const Source source : kSharedSources) sources[source].gaps[Gap::kNotWatched] += seconds;
}

void Usage::WriteOffPending() {
  for (SourceUsage& source : sources.values) {
    source.gaps[Gap::kNotWatched] += std::exchange(source.pending, 0);
  }
}

}  // namespace rooflined
