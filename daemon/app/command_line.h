#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/app/config.h"

namespace rooflined {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// A flag of one program alone.
struct OwnFlag {
  const char* flag;
  const char* value_name;
  std::string help;
  std::string* value;
};

struct Program {
  const char* name;
  const char* description;
  std::vector<OwnFlag> own_flags;
};

struct Invocation {
  enum class Action { kRun, kCheckConfig, kRestoreRegisters };
  Action action = Action::kRun;
  Config config;
  // The file as it is now, with the flags over it.
  std::function<absl::StatusOr<Config>()> read_config;
};

// Reads the flags and the configuration file, which the flags override. After a mistake, --help or
// --version it has printed what there is to say, and returns the exit code.
std::variant<Invocation, int> ParseCommandLine(const Program& program, int argc, char** argv);

// Prints the error, if it is one, and returns the exit code for it.
int Finish(const Program& program, const absl::Status& status);

}  // namespace rooflined
