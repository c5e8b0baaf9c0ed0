#pragma once

#include <absl/status/status.h>

#include "daemon/counters/fault.h"
#include "daemon/host/host.h"

// Turns the msr driver's errors into a cause and a remedy.
namespace rooflined::msr {

Fault ExplainOpenFailure(const absl::Status& status);

// For a read, a write or the record of claims.
Fault ExplainFailure(Host& host, const absl::Status& status);

// A write that succeeded and then did not read back.
Fault ExplainIgnoredWrite(CpuId cpu, std::uint32_t address);

}  // namespace rooflined::msr
