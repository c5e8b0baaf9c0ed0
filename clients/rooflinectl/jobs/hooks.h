#pragma once

#include <optional>
#include <string>

#include "clients/rooflinectl/options.h"

namespace rooflined::ctl {

struct HookOptions {
  enum class Kind { kProlog, kEpilog, kTaskEpilog, kArchive };
  Kind kind = Kind::kProlog;
  // For the Epilog: where to append the record.
  std::optional<std::string> log_file;
  // For the archive: its folder, in place of the configured one.
  std::optional<std::string> archive;
};

// Ends the process within 2 s, or 20 s for the archive, and with code 0, whatever happens: Slurm
// drains a node whose hook fails, and gives it no job while the hook runs.
[[noreturn]] void RunHook(const CommonOptions& common, const HookOptions& options);

}  // namespace rooflined::ctl
