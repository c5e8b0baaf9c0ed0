#include "daemon/app/command_line.h"

#include <iostream>
#include <optional>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "daemon/host/system_error.h"

namespace rooflined {

std::variant<Invocation, int> ParseCommandLine(const Program& program, int argc, char** argv) {
  CLI::App app(program.description, program.name);
  app.set_version_flag("--version", absl::StrCat(program.name, " ", ROOFLINED_VERSION));
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.get_formatter()->column_width(34);

  std::optional<std::string> file;
  app.add_option("--config", file,
                 absl::StrCat("Flags override it (", kDefaultConfigFile, ", if present)"))
      ->type_name("FILE");
  std::vector<const CLI::Option*> flags;
  for (const Setting& setting : Settings()) {
    flags.push_back(
        app.add_option(setting.flag)->description(setting.help)->type_name(setting.value_name));
  }
  for (const OwnFlag& own : program.own_flags) {
    app.add_option(own.flag, *own.value, own.help)->type_name(own.value_name);
  }
  const CLI::Option* check =
      app.add_flag("--check-config")->description("Check the configuration and exit");
  const CLI::Option* restore =
      app.add_flag("--restore-registers")
          ->description("Put back the registers that a crashed daemon left, and exit");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }

  Invocation invocation;
  if (*restore) invocation.action = Invocation::Action::kRestoreRegisters;
  if (*check) invocation.action = Invocation::Action::kCheckConfig;
  std::vector<std::pair<const Setting*, std::string>> overrides;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (!*flags[i]) continue;
    const auto& [setting, text] =
        overrides.emplace_back(&Settings()[i], flags[i]->as<std::string>());
    const absl::Status status = setting->apply(text, invocation.config);
    if (status.ok()) continue;
    std::cerr << program.name << ": " << setting->flag << ": " << status.message() << '\n';
    return kExitUsage;
  }
  invocation.read_config = [file, overrides]() -> absl::StatusOr<Config> {
    Config config;
    ROOFLINED_RETURN_IF_ERROR(ReadConfigFileOrDefault(file, config));
    for (const auto& [setting, text] : overrides)
      ROOFLINED_RETURN_IF_ERROR(setting->apply(text, config));
    return config;
  };
  const absl::StatusOr<Config> config = invocation.read_config();
  if (config.ok()) {
    invocation.config = *config;
  } else if (const int code = Finish(program, config.status());
             invocation.action != Invocation::Action::kRestoreRegisters) {
    // No mistake in the file may keep the registers from going back.
    return code;
  }
  return invocation;
}

int Finish(const Program& program, const absl::Status& status) {
  if (status.ok()) return 0;
  for (const absl::string_view line : absl::StrSplit(status.message(), '\n')) {
    std::cerr << program.name << ": " << line << '\n';
  }
  return kExitFailure;
}

}  // namespace rooflined
