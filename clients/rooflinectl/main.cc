#include <iostream>

#include <CLI/CLI.hpp>

#include "clients/rooflinectl/commands.h"
#include "daemon/app/values.h"

namespace rooflined::ctl {
namespace {

using namespace std::chrono_literals;

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

CLI::Option* AddDuration(CLI::App& command, const std::string& flag, Duration& target,
                         const std::string& help) {
  const auto store = [flag, &target](const std::string& text) {
    const auto duration = ParseDuration(text, 1s, 1h);
    if (!duration.ok()) throw CLI::ValidationError(flag, std::string(duration.status().message()));
    target = *duration;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name("DURATION");
}

int Main(int argc, char** argv) {
  CLI::App app("Asks rooflined what this node is doing.", "rooflinectl");
  app.set_version_flag("--version", "rooflinectl " ROOFLINED_VERSION);
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.footer("Every command takes --socket and --json.");
  CommonOptions common;
  app.add_option("--socket", common.socket, "The daemon's socket (" + common.socket + ")")
      ->type_name("PATH")
      ->envname("ROOFLINED_SOCKET");
  app.add_flag("--json", common.json, "Print JSON");

  CLI::App& status =
      *app.add_subcommand("status", "Memory traffic, FLOP/s and power of each socket");
  StatusOptions status_options;
  CLI::Option* duration =
      AddDuration(status, "--duration", status_options.window, "Measure for this long (1s)");
  const CLI::Option* every =
      AddDuration(status, "--every", status_options.window, "Go on reporting, at this period")
          ->excludes(duration);

  CLI::App& doctor =
      *app.add_subcommand("doctor", "What can be counted here, and how to mend the rest");
  DoctorOptions doctor_options;
  doctor
      .add_option("--config", doctor_options.config_file,
                  "With no daemon, probe with these settings (the daemon's default file)")
      ->type_name("FILE");
  doctor.add_option("--root", doctor_options.root, "Where dev/, sys/, proc/ and run/ are (/)")
      ->type_name("DIR");

  const CLI::App& selftest =
      *app.add_subcommand("selftest", "Run known work on every core, and check the counts");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kExitUsage;
  }
  status_options.repeat = !every->empty();

  const absl::StatusOr<int> result = status.parsed()     ? RunStatus(common, status_options)
                                     : selftest.parsed() ? RunSelftest(common)
                                                         : RunDoctor(common, doctor_options);
  if (!result.ok()) std::cerr << "rooflinectl: " << result.status().message() << '\n';
  return result.value_or(kExitFailure);
}

}  // namespace
}  // namespace rooflined::ctl

int main(int argc, char** argv) { return rooflined::ctl::Main(argc, argv); }
