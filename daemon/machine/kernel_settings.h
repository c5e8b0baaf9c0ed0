#pragma once

#include <string>

#include "daemon/host/host.h"

// Kernel settings that decide what can be counted. They can change at any time, so each call reads
// them anew. rooflined never writes one.
namespace rooflined {

bool NmiWatchdogIsOn(Host& host);

// 2 where it cannot be read.
int PerfEventParanoid(Host& host);

// "integrity" or "confidentiality", or "" where the kernel is not locked down.
std::string LockdownMode(Host& host);

// The msr module's allow_writes: "default", "on" or "off", or "" where there is none.
std::string MsrWritePolicy(Host& host);

// Taint flag S, which any write through /dev/cpu/N/msr sets.
bool KernelIsTaintedOutOfSpec(Host& host);

// "" where the kernel gives none.
std::string BootId(Host& host);

}  // namespace rooflined
