#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

#include "common/base/enum_array.h"
#include "common/model/metric_table.h"
#include "rooflined/v1/gpu.pb.h"
#include "rooflined/v1/node.pb.h"

namespace rooflined {

// One quantity that is counted on GPUs. All but the energy are shares, and are added up as the
// share times the seconds.
enum class GpuMetric : std::uint8_t {
  kBusy,
  kMemoryBusy,
  kThrottled,
  kSmActive,
  kFp64,
  kFp32,
  kTensor,
  kMemoryBandwidth,
  kEnergy,
  kLast = kEnergy,
};

// A GPU's metric, with its name in each place where it is published.
struct GpuMetricRow {
  // The name in snapshots, in the label `source`, and in the checkpoints of running jobs.
  const char* name;
  Family series;
  // The heading in tables.
  const char* heading;
  const v1::Figure& (v1::Gpu::*figure)() const;
  v1::Figure* (v1::Gpu::*mutable_figure)();
};

const GpuMetricRow& RowOf(GpuMetric metric);

inline const v1::Figure& FigureOf(const v1::Gpu& gpu, GpuMetric metric) {
  return (gpu.*RowOf(metric).figure)();
}

inline v1::Figure& MutableFigure(v1::Gpu& gpu, GpuMetric metric) {
  return *(gpu.*RowOf(metric).mutable_figure)();
}

// Tells a node's GPUs and MIG instances apart, and sorts them by PCI address.
using GpuId = std::pair<std::string, std::optional<std::uint32_t>>;

GpuId IdOf(const v1::Gpu& gpu);

// A GPU's name in reports: "3", or "3/1" for a MIG instance, after its node's name if it has one.
std::string NameOf(const v1::Gpu& gpu);

v1::Fault GpuFault(const char* cause, std::string detail, const char* remedy);

}  // namespace rooflined
