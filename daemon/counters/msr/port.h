#pragma once

#include "daemon/counters/msr/claims.h"
#include "daemon/host/host.h"

namespace rooflined::msr {

// The way to one site's registers.
struct Port {
  Host& host;
  CpuId cpu;
  MsrDevice& device;
  Claims& claims;
};

}  // namespace rooflined::msr
