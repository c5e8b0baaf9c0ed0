#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "rooflined/v1/reports.pb.h"

namespace rooflined::ctl {

// One run, before it is held against the others. Its texts are printable.
struct Contender {
  v1::ComparedRun run;
  // Of each of its nodes: the CPU's name, and the rest.
  std::vector<std::pair<std::string, v1::NodeSetting>> settings;
  // Its sums are of only some of its nodes.
  bool lacks_nodes = false;
};

// The record has its assessment.
Contender ContenderOf(const std::string& name, const v1::JobRecord& job);
Contender ContenderOf(const std::string& name, const v1::SessionReport& report);
// From the JSON of `job`, `run` or `session`, or a file of the archive.
absl::StatusOr<Contender> ReadContender(const std::string& path);

struct ComparedFigure {
  // Its name in against_first.
  const char* field;
  const char* label;
  const v1::Figure& (v1::ComparedRun::*get)() const;
  // What a cell's number is in.
  const char* unit;
  double scale = 1;
  // Gaps shrink a total, and missing nodes shrink a rate too. Neither then says much of the run.
  enum Kind { kMean, kRate, kTotal } kind = kMean;
};

inline constexpr auto kComparedFigures = std::to_array<ComparedFigure>({
    {"elapsed_seconds", "Time", &v1::ComparedRun::elapsed_seconds, "s"},
    {"active_cpus", "Active CPUs", &v1::ComparedRun::active_cpus, "", 1, ComparedFigure::kRate},
    {"flops_per_second", "GFLOP/s", &v1::ComparedRun::flops_per_second, "", 1e-9,
     ComparedFigure::kRate},
    {"memory_combined_bytes_per_second", "GB/s", &v1::ComparedRun::memory_combined_bytes_per_second,
     "", 1e-9, ComparedFigure::kRate},
    {"flops_per_byte", "FLOP/byte", &v1::ComparedRun::flops_per_byte, ""},
    {"vector_share", "Vector share", &v1::ComparedRun::vector_share, "share"},
    {"energy_joules", "CPU energy", &v1::ComparedRun::energy_joules, "J", 1,
     ComparedFigure::kTotal},
});

// There is at least one.
v1::CompareReport Compare(const std::vector<Contender>& contenders);

}  // namespace rooflined::ctl
