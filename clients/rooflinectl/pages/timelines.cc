#include "clients/rooflinectl/pages/timelines.h"

#include <algorithm>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/pages/chart.h"

namespace rooflined::ctl {
namespace {

using Point = v1::TimelinePoint;
using Steps = std::vector<Chart::Point>;

struct Series {
  const char* css_class;
  const char* name;
  double (Point::*amount)() const;
  double (Point::*counted)() const;
};

// One line for each stretch without a gap.
std::vector<Steps> StepsOf(const v1::Timeline& timeline, const Series& series) {
  std::vector<Steps> lines;
  double end = 0;
  for (const Point& point : timeline.points()) {
    const double start = std::exchange(end, point.end_seconds());
    if (!((point.*series.counted)() > 0)) continue;
    const double rate = (point.*series.amount)() / (point.*series.counted)();
    if (lines.empty() || lines.back().back().x != start) lines.emplace_back();
    lines.back().push_back({start, rate});
    lines.back().push_back({end, rate});
  }
  return lines;
}

Html Plot(const v1::JobRecord& job, const std::vector<Phase>& phases, const char* title,
          const v1::Figure& total, const std::vector<Series>& all) {
  double greatest = -1;
  for (const Series& series : all) {
    for (const Steps& steps : StepsOf(job.timeline(), series))
      greatest = std::max(greatest, std::ranges::max(steps, {}, &Chart::Point::y).y);
  }
  if (greatest < 0) {
    return Tag("p", "quiet", title, ": no timeline",
               total.reason().empty() ? "." : ", because " + Printable(total.reason()) + ".");
  }

  Chart chart(Axis::Time(job.elapsed_seconds()), Axis::Linear(title, greatest));
  Html legend;
  for (const Series& series : all) {
    for (const Steps& steps : StepsOf(job.timeline(), series)) {
      chart.Area(series.css_class, steps);
      chart.Line(series.css_class, steps);
    }
    const std::string method =
        total.method() > v1::METHOD_EXACT ? " (" + MethodWord(total) + ")" : "";
    legend << LineKey(series.css_class, series.name + method);
  }
  for (std::size_t i = 0; i < phases.size(); ++i) {
    for (const auto& [from, to] : phases[i].stretches) chart.Band(ColourClass(i), from, to);
  }
  Html figure = Tag("figure", "", chart.Render("timeline", title), Tag("ul", "legend row", legend));
  if (IsPartial(total)) {
    figure << Tag("p", "quiet", "This covers ", Percent(total.coverage()),
                  " of the run. What was not counted is a gap",
                  IsCombined(job) ? ", unless other nodes counted and stand in." : ".");
  }
  return figure;
}

}  // namespace

Html Timelines(const v1::JobRecord& job, const std::vector<Phase>& phases) {
  constexpr auto kSeconds = &Point::memory_counted_seconds;
  std::vector<Series> traffic{{"reads", "Reads", &Point::memory_read_bytes, kSeconds},
                              {"writes", "Writes", &Point::memory_write_bytes, kSeconds}};
  if (job.has_memory_combined_bytes())
    traffic = {{"reads", "Reads and writes together", &Point::memory_combined_bytes, kSeconds}};
  return Plot(job, phases, "Compute (FLOP/s)", job.flops(),
              {{"flops", "All precisions", &Point::flops, &Point::flops_counted_seconds}})
         << Plot(job, phases, "Memory traffic (B/s)", TrafficOf(job), traffic);
}

}  // namespace rooflined::ctl
