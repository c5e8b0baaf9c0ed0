#include "clients/rooflinectl/pages/roofline.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/analysis/roof.h"
#include "clients/rooflinectl/pages/chart.h"

namespace rooflined::ctl {
namespace {

// Further out, a point would squeeze all else into a corner.
constexpr double kLeastIntensity = 1e-4, kGreatestIntensity = 1e5;

bool CanBeDrawn(const PlottedWork& work) {
  return work.flops_per_byte >= kLeastIntensity && work.flops_per_byte <= kGreatestIntensity &&
         work.flops_per_second >= 1;
}

struct Extent {
  double least = INFINITY, greatest = 0;

  void Take(double value, double room_below, double room_above) {
    if (!(value > 0 && std::isfinite(value))) return;
    least = std::min(least, value / room_below);
    greatest = std::max(greatest, value * room_above);
  }
};

Chart Frame(const std::vector<PlottedRoof>& roofs, const std::vector<PlottedWork>& works) {
  Extent x;
  Extent y;
  for (const PlottedRoof& each : roofs) {
    for (const v1::Ceiling& compute :
         {each.roof->double_flops_per_second(), each.roof->single_flops_per_second()}) {
      x.Take(compute.value() / each.roof->memory_bytes_per_second().value(), 20, 2.5);
      y.Take(compute.value(), 20, 1.25);
    }
  }
  for (const PlottedWork& work : works) {
    if (!CanBeDrawn(work)) continue;
    x.Take(work.flops_per_byte, 1.2, 1.2);
    y.Take(work.flops_per_second, 1.3, 1.3);
  }
  if (x.greatest == 0) x = {0.1, 100};
  if (y.greatest == 0) y = {1e9, 1e12};
  return {Axis::Logarithmic("Arithmetic intensity (FLOP/byte)", x.least, x.greatest),
          Axis::Logarithmic("FLOP/s", y.least, y.greatest)};
}

// What is not known is 0, and leaves its part out.
std::vector<Chart::Point> Outline(const Chart& chart, double bandwidth, double compute) {
  const double left = chart.x().low;
  const double right = chart.x().high;
  if (bandwidth == 0) return {{left, compute}, {right, compute}};
  if (compute == 0) return {{left, left * bandwidth}, {right, right * bandwidth}};
  return {{left, left * bandwidth}, {compute / bandwidth, compute}, {right, compute}};
}

std::string Describe(const v1::Roof& roof) {
  return absl::StrCat(
      "Memory: ", roof.has_memory_bytes_per_second() ? DescribeMemoryRoof(roof) : "not known",
      ". Compute: ",
      roof.has_double_flops_per_second() ? DescribeComputeRoof(roof, roof.precision())
                                         : "not known",
      ".");
}

// The other precision, and the bandwidth that a part of a socket can draw on.
void DrawOtherLimits(const v1::Roof& roof, Chart& chart, Html& legend) {
  const double bandwidth = roof.memory_bytes_per_second().value();
  if (roof.has_double_flops_per_second() && roof.has_single_flops_per_second()) {
    const bool single = roof.precision() == v1::PRECISION_SINGLE;
    const v1::Ceiling& other =
        single ? roof.double_flops_per_second() : roof.single_flops_per_second();
    chart.Line("other-roof", Outline(chart, bandwidth, other.value()));
    chart.Label({chart.x().high, roof.double_flops_per_second().value()}, "double");
    chart.Label({chart.x().high, roof.single_flops_per_second().value()}, "single");
    legend << LineKey("other-roof", DescribeComputeRoof(roof, single ? v1::PRECISION_DOUBLE
                                                                     : v1::PRECISION_SINGLE));
  }
  if (const double whole = roof.socket_memory_bytes_per_second().value();
      whole > 1.01 * bandwidth) {
    chart.Line("socket-roof", Outline(chart, whole, ComputeCeiling(roof).value()));
    legend << LineKey("socket-roof", WithPrefix(whole, "B/s") +
                                         ", the whole of its sockets, which it shares with others");
  }
}

}  // namespace

Html Roofline(const std::vector<PlottedRoof>& roofs, const std::vector<PlottedWork>& works) {
  Chart chart = Frame(roofs, works);
  Html legend;
  for (const PlottedWork& work : works) {
    std::string text = work.name;
    if (CanBeDrawn(work)) {
      absl::StrAppend(&text, ": ", Amount(work.flops_per_second, "FLOP/s"), " at ",
                      Amount(work.flops_per_byte, "FLOP/byte"));
      chart.Marker(work.css_class, {work.flops_per_byte, work.flops_per_second}, work.sign, text);
    } else {
      text += work.remark.empty() ? ": off the chart" : ": not drawn";
    }
    legend << MarkerKey(work.css_class, work.sign,
                        work.remark.empty() ? text : absl::StrCat(text, " (", work.remark, ")"));
  }
  for (const auto& [roof, css_class, owner] : roofs) {
    const double bandwidth = roof->memory_bytes_per_second().value();
    const double compute = ComputeCeiling(*roof).value();
    const std::string style = css_class.empty() ? "roof" : "thin-roof " + css_class;
    legend << LineKey(style, owner + Describe(*roof));
    if (bandwidth == 0 && compute == 0) continue;
    if (css_class.empty()) {
      chart.Area("under-roof", Outline(chart, bandwidth, compute));
      DrawOtherLimits(*roof, chart, legend);
    }
    chart.Line(style, Outline(chart, bandwidth, compute));
  }
  return Tag("figure", "", chart.Render("roofline", "The roofline. Its legend has the figures."),
             Tag("ul", "legend", legend));
}

}  // namespace rooflined::ctl
