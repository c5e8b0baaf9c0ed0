#pragma once

#include <memory>

#include <absl/strings/string_view.h>

#include "daemon/host/host.h"

namespace rooflined {

// The real kernel, with dev/, sys/, proc/ and run/ under `root`.
std::unique_ptr<Host> MakeLinuxHost(absl::string_view root);

}  // namespace rooflined
