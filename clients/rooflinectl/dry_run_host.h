#pragma once

#include <memory>

#include "daemon/host/host.h"

namespace rooflined::ctl {

// `real`, except that nothing is ever written to it. Writes are kept in memory and read back from
// there, or fail as the kernel's settings say that they would. So the daemon's own code can find
// out what works, with no register changed and no kernel tainted.
std::unique_ptr<Host> MakeDryRunHost(Host& real);

}  // namespace rooflined::ctl
