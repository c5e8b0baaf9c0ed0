#include "common/model/gpu.h"

#include <absl/strings/str_cat.h>

namespace rooflined {
namespace {

#define ROOFLINED_GPU_FIGURE(name) &v1::Gpu::name, &v1::Gpu::mutable_##name

constexpr auto kGpuMetrics = EnumTable<GpuMetric, GpuMetricRow>({
    {"busy",
     {"gpu_busy_seconds_total", "Time in which a GPU ran a kernel."},
     "Busy",
     ROOFLINED_GPU_FIGURE(busy_share)},
    {"memory_busy",
     {"gpu_memory_busy_seconds_total", "Time in which a GPU's memory was read or written."},
     "Mem busy",
     ROOFLINED_GPU_FIGURE(memory_busy_share)},
    {"throttled",
     {"gpu_throttled_seconds_total", "Time in which a power limit or heat lowered a GPU's clock."},
     "Throttled",
     ROOFLINED_GPU_FIGURE(throttled_share)},
    {"sm_active",
     {"gpu_sm_active_seconds_total", "Time in which a GPU's mean SM had work."},
     "SMs",
     ROOFLINED_GPU_FIGURE(sm_active_share)},
    {"fp64",
     {"gpu_fp64_active_seconds_total", "Time in which a GPU's FP64 pipes worked. Not FLOPs."},
     "FP64",
     ROOFLINED_GPU_FIGURE(fp64_share)},
    {"fp32",
     {"gpu_fp32_active_seconds_total", "Time in which a GPU's FP32 pipes worked. Not FLOPs."},
     "FP32",
     ROOFLINED_GPU_FIGURE(fp32_share)},
    {"tensor",
     {"gpu_tensor_active_seconds_total", "Time in which a GPU's tensor pipes worked. Not FLOPs."},
     "Tensor",
     ROOFLINED_GPU_FIGURE(tensor_share)},
    {"memory_bandwidth",
     {"gpu_memory_bandwidth_seconds_total",
      "Time that a GPU's memory traffic would have taken at the peak bandwidth."},
     "DRAM",
     ROOFLINED_GPU_FIGURE(memory_bandwidth_share)},
    {"energy",
     {"gpu_energy_joules_total", "A GPU's energy in whole joules."},
     "Energy",
     ROOFLINED_GPU_FIGURE(energy_joules)},
});

}  // namespace

const GpuMetricRow& RowOf(GpuMetric metric) { return kGpuMetrics[metric]; }

GpuId IdOf(const v1::Gpu& gpu) {
  return {gpu.pci_address(),
          gpu.has_mig_instance() ? std::optional(gpu.mig_instance()) : std::nullopt};
}

std::string NameOf(const v1::Gpu& gpu) {
  return absl::StrCat(gpu.node(), gpu.node().empty() ? "" : ":", gpu.index(),
                      gpu.has_mig_instance() ? absl::StrCat("/", gpu.mig_instance()) : "");
}

v1::Fault GpuFault(const char* cause, std::string detail, const char* remedy) {
  v1::Fault fault;
  fault.set_cause(cause);
  fault.set_detail(std::move(detail));
  fault.set_remedy(remedy);
  return fault;
}

}  // namespace rooflined
