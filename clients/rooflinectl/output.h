#pragma once

#include <string>

#include <absl/strings/string_view.h>

#include "rooflined/v1/node.pb.h"

namespace rooflined::ctl {

inline constexpr const char* kSimulatedNotice = "SIMULATED hardware: these are not measurements.\n";

bool IsPartial(double coverage);
inline bool IsPartial(const v1::Figure& figure) { return IsPartial(figure.coverage()); }

// Such as "memory-bound" for VERDICT_MEMORY_BOUND, and "" for VERDICT_UNSPECIFIED.
std::string EnumWord(absl::string_view name, absl::string_view prefix);

// Such as "exact". Empty for a figure with no value.
std::string MethodWord(const v1::Figure& figure);

// "~" before `text` unless the figure is exact, and "*" or a blank after it.
std::string Marked(const v1::Figure& figure, const std::string& text, bool partial);
inline std::string Marked(const v1::Figure& figure, const std::string& text) {
  return Marked(figure, text, IsPartial(figure));
}

// Its value times `scale`, marked, or else a dash.
std::string Cell(const v1::Figure& figure, double scale, int decimals = 1);

// The lines that open a report. They say first if the node is simulated.
std::string NodeHeading(const v1::Node& node);

}  // namespace rooflined::ctl
