#pragma once

#include "common/machine/system.h"
#include "common/model/gpu.h"
#include "rooflined/internal/v1/gpu_reader.pb.h"

namespace rooflined {

// Functions that fill in a GPU's report, whoever its vendor is.

inline void SetRecentShare(GpuMetric metric, double share, internal::v1::GpuReading& reading) {
  (*reading.mutable_recent_shares())[RowOf(metric).name] = share;
}

// Adds a process with its cgroups. One that has ended is left out. Returns false if the list is
// now incomplete, because procfs hides the process or the list is full.
bool AddProcess(System& system, unsigned pid, double memory_bytes,
                internal::v1::GpuProcesses& list);

}  // namespace rooflined
