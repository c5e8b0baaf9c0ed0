#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/rooflinectl/sessions/recipe.h"
#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// With neither a channel nor a CPU, the whole socket.
struct Where {
  std::uint32_t socket = 0;
  std::optional<std::uint32_t> channel, cpu;

  auto operator<=>(const Where&) const = default;
};

// Successive readings in which each event has had a turn.
struct Round {
  struct Sum {
    double count = 0, counted_seconds = 0, covered_seconds = 0, turn_seconds = 0;
    v1::Method method = v1::METHOD_UNSPECIFIED;
    std::string reason;
  };

  void Add(const v1::Reading& reading);
  void Add(const Round& later);

  double seconds = 0;
  std::map<Where, std::map<std::size_t, Sum>> places;
  // For the events that have no sum.
  std::string reason = "the time was too short for its events to have a turn";
};

// Turns rounds into metrics. A metric takes only the rounds in which its events were counted for
// the same time, and an event that took turns is scaled within its own round.
class Tally {
 public:
  explicit Tally(const Recipe& recipe) : recipe_(&recipe), sums_(recipe.metrics.size()) {}

  void Add(const Round& round);
  double seconds() const { return seconds_; }
  // `sockets` are those that were measured.
  void Report(const std::vector<std::uint32_t>& sockets, v1::SessionReport& report) const;
  // Over all sockets.
  double CountOf(std::size_t event) const;

 private:
  struct Sum {
    std::vector<double> counts;
    double counted_seconds = 0, covered_seconds = 0;
    v1::Method method = v1::METHOD_UNSPECIFIED;
    std::string reason;
  };

  void Add(const Round& round, std::size_t metric, const Where& where);
  Sum SumOfNode(const Metric& metric, const std::vector<Sum>& sockets) const;
  v1::MetricValue ValueOf(const Metric& metric, const Sum& sum) const;

  const Recipe* recipe_;
  double seconds_ = 0;
  // For a round that a place is missing from.
  std::string reason_;
  std::vector<std::map<Where, Sum>> sums_;
  std::map<std::size_t, double> counts_;
};

}  // namespace rooflined::ctl
