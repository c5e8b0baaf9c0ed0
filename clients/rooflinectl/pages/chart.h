#pragma once

#include <string>
#include <vector>

#include "clients/rooflinectl/pages/html.h"

namespace rooflined::ctl {

struct Axis {
  struct Tick {
    double value;
    std::string label;
  };

  // Whole decades, with these two inside.
  static Axis Logarithmic(std::string title, double least, double greatest);
  // From 0.
  static Axis Linear(std::string title, double greatest);
  static Axis Time(double seconds);

  // From 0 to 1.
  double Place(double value) const;

  std::string title;
  double low = 0, high = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;
};

// An SVG chart that takes the width of any screen. Places are percentages, so text keeps its size.
class Chart {
 public:
  struct Point {
    double x, y;
  };

  Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

  const Axis& x() const { return x_; }

  void Line(const std::string& css_class, const std::vector<Point>& points);
  // Down to the axis.
  void Area(const std::string& css_class, std::vector<Point> points);
  // A strip along the top.
  void Band(const std::string& css_class, double from, double to);
  // A dot with a character in it.
  void Marker(const std::string& css_class, Point at, const std::string& sign,
              const std::string& tooltip);
  // It ends just above `at`.
  void Label(Point at, const std::string& text);

  // `description` is for those who cannot see it.
  Html Render(const std::string& css_class, const std::string& description) const;

 private:
  std::string Across(double x) const;
  std::string Down(double y) const;
  std::string Path(const std::vector<Point>& points) const;

  Axis x_, y_;
  Html stretched_, fixed_;
};

// One entry of a legend, with a sample of the line or the marker.
Html LineKey(const std::string& css_class, const std::string& text);
Html MarkerKey(const std::string& css_class, const std::string& sign, const std::string& text);

}  // namespace rooflined::ctl
