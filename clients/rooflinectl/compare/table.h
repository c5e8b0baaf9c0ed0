#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rooflined/v1/reports.pb.h"

// What a comparison says, in the terminal and on a page alike.
namespace rooflined::ctl {

struct ComparedRow {
  std::string label;
  // For each run: its figure with its marks, and its ratio to the first run's.
  std::vector<std::pair<std::string, std::string>> cells;
};

// Its name and description.
std::string TitleOf(const v1::ComparedRun& run);
std::vector<ComparedRow> RowsOf(const v1::CompareReport& report);
// What the marks mean, and why figures are missing.
std::vector<std::string> NotesOf(const v1::CompareReport& report);

inline constexpr const char* kNoDifferences =
    "The CPU model, kernel, governor, SMT, NUMA layout and huge pages do not differ.";
// Such as "on (1, 3)" and "off (2)".
std::vector<std::string> Describe(const v1::SettingDifference& difference);

std::string FormatComparison(const v1::CompareReport& report);

}  // namespace rooflined::ctl
