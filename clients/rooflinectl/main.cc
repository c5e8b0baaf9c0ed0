#include <algorithm>
#include <functional>
#include <iostream>
#include <map>

#include <CLI/CLI.hpp>
#include <absl/time/clock.h>

#include "clients/rooflinectl/cluster/roll_call.h"
#include "clients/rooflinectl/commands.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/jobs/hooks.h"
#include "clients/rooflinectl/jobs/queries.h"
#include "clients/rooflinectl/sessions/commands.h"
#include "clients/rooflinectl/top/top.h"
#include "clients/rooflinectl/topology/topology.h"
#include "daemon/app/values.h"
#include "daemon/host/cpu_list.h"
#include "daemon/sessions/limits.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

using namespace std::chrono_literals;

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

// Each Define function adds a command's options, and returns what runs it once they are parsed.
using Command = std::function<absl::StatusOr<int>(const CommonOptions&)>;

// `parse` gives a StatusOr, whose value goes to `store`.
template <class Parse, class Store>
CLI::Option* AddParsed(CLI::App& command, const std::string& flag, const char* value_name,
                       const std::string& help, Parse parse, const Store& store) {
  const auto handle = [=](const std::string& text) {
    const auto parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(flag, std::string(parsed.status().message()));
    store(*parsed);
  };
  return command.add_option_function<std::string>(flag, handle, help)->type_name(value_name);
}

CLI::Option* AddDuration(CLI::App& command, const char* flag, const char* help, Duration least,
                         Duration most, const std::function<void(Duration)>& store) {
  return AddParsed(
      command, flag, "DURATION", help,
      [=](const std::string& text) { return ParseDuration(text, least, most); }, store);
}

void AddLineProtocol(CLI::App& command, CLI::Option* json, StatusOptions* options) {
  CLI::Option* lines =
      command.add_flag("--line-protocol", options->line_protocol, "Print lines for ClusterCockpit")
          ->excludes(json);
  const auto add = [&](const char* flag, const char* help, auto* target, auto parse) {
    AddParsed(command, flag, "UNIT", help, parse, [=](auto value) {
      *target = value;
    })->needs(lines);
  };
  add("--flops-unit", "Of flops_any: F/s, MF/s or GF/s (F/s)", &options->units.flops_per_second,
      [](const std::string& text) {
        return ParseChoice<double>(text, {{"F/s", 1}, {"MF/s", 1e6}, {"GF/s", 1e9}});
      });
  add("--bandwidth-unit", "Of mem_bw: B/s, MB/s or GB/s (MB/s)", &options->units.bytes_per_second,
      [](const std::string& text) {
        return ParseChoice<double>(text, {{"B/s", 1}, {"MB/s", 1e6}, {"GB/s", 1e9}});
      });
  add("--time-unit", "Of the timestamps: ns or s (ns)", &options->units.time_in_seconds,
      [](const std::string& text) {
        return ParseChoice<bool>(text, {{"ns", false}, {"s", true}});
      });
}

Command DefineStatus(CLI::App& command, CLI::Option* json) {
  const auto options = std::make_shared<StatusOptions>();
  const auto add = [&](const char* flag, const char* help, bool repeat) {
    return AddDuration(command, flag, help, 1s, 1h, [=](Duration window) {
      options->window = window;
      options->repeat = repeat;
    });
  };
  CLI::Option* duration = add("--duration", "Measure for this long (1s)", false);
  add("--every", "Go on reporting, at this period", true)->excludes(duration);
  AddLineProtocol(command, json, options.get());
  return [=](const CommonOptions& common) { return RunStatus(common, *options); };
}

Command DefineDoctor(CLI::App& command) {
  const auto options = std::make_shared<DoctorOptions>();
  command.add_option("--root", options->root, "Where dev/, sys/, proc/ and run/ are (/)")
      ->type_name("DIR");
  return [=](const CommonOptions& common) { return RunDoctor(common, *options); };
}

Command DefineTop(CLI::App& command) {
  const auto period = std::make_shared<Duration>(1s);
  AddDuration(command, "--every", "Renew the figures at this period (1s)", 1s, 1h,
              [=](Duration chosen) { *period = chosen; });
  return [=](const CommonOptions& common) { return RunTop(common, *period); };
}

Command DefineTopology(CLI::App& command) {
  const auto options = std::make_shared<TopologyOptions>();
  CLI::Option* xml =
      command.add_option("--xml", options->xml_file, "Read what 'lstopo FILE.xml' wrote")
          ->type_name("FILE");
  command.add_option("--root", options->root, "Where sys/ and proc/ are (/)")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""))
      ->excludes(xml);
  return [=](const CommonOptions& common) { return RunTopology(common, *options); };
}

CLI::Option* AddArchive(CLI::App& command, std::optional<std::string>& folder) {
  return command.add_option("--archive", folder, "The folder of whole jobs (cluster.archive)")
      ->type_name("DIR");
}

void AddSource(CLI::App& command, SourceOptions* source) {
  CLI::Option* archive = AddArchive(command, source->archive);
  AddParsed(command, "--nodes", "HOSTLIST", "Ask these nodes, and combine their records", NodesOf,
            [=](const std::vector<std::string>& nodes) { source->nodes = nodes; })
      ->excludes(archive);
  AddDuration(command, "--timeout", "Wait this long for the nodes (5s)", 1s, 10min,
              [=](Duration timeout) { source->timeout = timeout; });
}

void AddHtml(CLI::App& command, std::optional<std::string>& file) {
  command.add_option("--html", file, "Also write a page with the roofline")->type_name("FILE");
}

Command DefineJob(CLI::App& command) {
  const auto options = std::make_shared<JobOptions>();
  v1::GetJobRequest* request = &options->request;
  AddParsed(command, "ID", "", "Slurm's job id (in a job, its own)", ParseAnyJobId,
            [=](const std::string& id) { request->set_job_id(id); })
      ->envname("SLURM_JOB_ID")
      ->required();
  command
      .add_option_function<std::uint32_t>(
          "--run", [=](std::uint32_t run) { request->set_run(run); },
          "An earlier run of a job that was requeued (the latest)")
      ->type_name("N");
  AddSource(command, &options->source);
  AddHtml(command, options->html_file);
  return [=](const CommonOptions& common) { return RunJob(common, *options); };
}

Command DefineCompare(CLI::App& command) {
  const auto options = std::make_shared<CompareOptions>();
  command.add_option("RUN", options->runs, "Job ids, or JSON files of 'job' and 'run'")
      ->type_name("")
      ->expected(2, -1)
      ->required();
  AddSource(command, &options->source);
  AddHtml(command, options->html_file);
  return [=](const CommonOptions& common) { return RunCompare(common, *options); };
}

Command DefineJobs(CLI::App& command, CLI::Option* json) {
  const auto options = std::make_shared<JobsOptions>();
  v1::ListJobsRequest* request = &options->request;
  AddParsed(command, "--user", "NAME|UID", "Only this user's", ParseUser,
            [=](uid_t uid) { request->set_uid(uid); });
  command
      .add_option_function<std::string>(
          "--account", [=](const std::string& name) { request->set_account(ValidUtf8(name)); },
          "Only this account's")
      ->type_name("NAME");
  AddParsed(command, "--job", "ID", "Only the runs of this job id", ParseAnyJobId,
            [=](const std::string& id) { request->set_job_id(id); });
  const auto parse_state = [](const std::string& text) {
    return ParseChoice<v1::JobState>(text, {{"running", v1::JOB_STATE_RUNNING},
                                            {"suspended", v1::JOB_STATE_SUSPENDED},
                                            {"finished", v1::JOB_STATE_FINISHED}});
  };
  AddParsed(command, "--state", "STATE", "Only those running, suspended or finished", parse_state,
            [=](v1::JobState state) { request->set_state(state); });
  const auto parse_time = [](const std::string& text) {
    return ParsePastTime(text, absl::Now(), absl::LocalTimeZone());
  };
  AddParsed(command, "--since", "TIME", "Only those started since 2h, 7d, 2026-03-01, ...",
            parse_time,
            [=](absl::Time time) { *request->mutable_started_since() = ToTimestamp(time); });
  AddParsed(command, "--before", "TIME", "Only those started before then", parse_time,
            [=](absl::Time time) { *request->mutable_started_before() = ToTimestamp(time); });
  CLI::Option* limit =
      command.add_option("--limit", options->limit, "The latest N (50, or 500 in CSV and JSON)")
          ->type_name("N")
          ->check(CLI::Range(1, 1'000'000'000).description(""));
  command.add_flag("--all", options->all, "With no limit")->excludes(limit);
  command.add_flag("--csv", options->csv, "Print CSV")->excludes(json);
  AddArchive(command, options->source.archive);
  return [=](const CommonOptions& common) { return RunJobs(common, *options); };
}

Command DefineSlurm(CLI::App& command) {
  const auto options = std::make_shared<HookOptions>();
  const auto add = [&](const char* name, const char* help, HookOptions::Kind kind) {
    return command.add_subcommand(name, help)->callback([=] { options->kind = kind; });
  };
  using enum HookOptions::Kind;
  command.require_subcommand(1);
  add("prolog", "Tell the daemon whose job is starting", kProlog);
  add("epilog", "End the job's record, and wait until it is on disk", kEpilog)
      ->add_option("--log", options->log_file, "Append the record, as one line of JSON")
      ->type_name("FILE");
  add("task-epilog", "Print the job's report on stderr", kTaskEpilog);
  AddArchive(*add("archive", "Keep the whole job's record, for EpilogSlurmctld", kArchive),
             options->archive);
  return [=](const CommonOptions& common) -> absl::StatusOr<int> { RunHook(common, *options); };
}

void AddScope(CLI::App& command, std::optional<v1::Scope>* scope) {
  const auto parse = [](const std::string& text) {
    auto list = ParseCpuList(text);
    return list.ok() && list->empty()
               ? absl::InvalidArgumentError("it is empty; write a list such as 0-3,8")
               : list;
  };
  CLI::Option* cpus =
      AddParsed(command, "-C,--cpus", "LIST", "These CPUs, such as 0-3,8", parse,
                [=](const auto& list) { scope->emplace().set_cpus(FormatCpuList(list)); });
  AddParsed(command, "--sockets", "LIST", "All CPUs of these sockets", parse,
            [=](const auto& list) {
              scope->emplace();
              for (const CpuId number : list) (*scope)->add_sockets(Number(number));
            })
      ->excludes(cpus);
}

Command DefineEvents(CLI::App& command) {
  const auto options = std::make_shared<EventsOptions>();
  command.add_option("WORD", options->words, "Only those that mention these")->type_name("");
  command.add_flag("--all", options->all, "With libpfm4's, and the raw form of ours");
  return [=](const CommonOptions& common) { return RunEvents(common, *options); };
}

std::shared_ptr<MeasureOptions> AddMeasureOptions(CLI::App& command, CLI::Option* json) {
  auto options = std::make_shared<MeasureOptions>();
  command
      .add_option("-g,--group", options->groups, "Groups of metrics, by name or file (ROOFLINE)")
      ->type_name("LIST")
      ->allow_extra_args(false);
  command.add_option("-e,--event", options->events, "Events; 'rooflinectl events' lists them")
      ->type_name("LIST")
      ->allow_extra_args(false);
  AddScope(command, &options->scope);
  AddDuration(command, "--every", "Also report at this period", limits::kShortestSession,
              limits::kLongestSession, [=](Duration period) { options->period = period; });
  command.add_flag("--per-cpu", options->per_cpu, "Also report each CPU");
  command.add_flag("--csv", options->csv, "Print CSV")->excludes(json);
  command.add_option("-o,--output", options->output, "Write there; %h is the host, %j the job")
      ->type_name("FILE");
  return options;
}

Command DefineSession(CLI::App& command, CLI::Option* json) {
  const auto options = AddMeasureOptions(command, json);
  AddDuration(command, "--duration", "Measure for this long (until Ctrl-C)",
              limits::kShortestSession, limits::kLongestSession,
              [=](Duration duration) { options->duration = duration; });
  command.add_flag("--until-input", options->until_input,
                   "Say on stderr when counting has begun, and stop when stdin has input or ends");
  return [=](const CommonOptions& common) { return RunSession(common, *options); };
}

// `words` are those after the "--".
void RequireCommand(CLI::App& command, const std::vector<std::string>& words) {
  const std::string usage =
      "rooflinectl " + command.get_name() + " [OPTIONS] -- COMMAND [ARGUMENT...]";
  command.footer(usage);
  command.callback([&words, usage] {
    if (words.empty()) throw CLI::ValidationError("there is no command; write: " + usage);
  });
}

Command DefineRun(CLI::App& command, CLI::Option* json, const std::vector<std::string>& words) {
  const auto options = AddMeasureOptions(command, json);
  RequireCommand(command, words);
  return [=, &words](const CommonOptions& common) { return RunCommand(common, *options, words); };
}

Command DefineLend(CLI::App& command, const std::vector<std::string>& words) {
  const auto options = std::make_shared<LendOptions>();
  AddScope(command, &options->scope);
  command.add_flag("--cores-only", options->cores_only, "Go on counting memory traffic");
  AddDuration(command, "--lease", "End the loan if rooflinectl hangs for this long (60s)",
              limits::kShortestLease, limits::kLongestLease,
              [=](Duration lease) { options->lease = lease; });
  RequireCommand(command, words);
  return [=, &words](const CommonOptions& common) { return RunLend(common, *options, words); };
}

// Takes a user's command off the end. CLI11 would read meanings into its arguments.
std::vector<std::string> TakeCommand(int& argc, char** argv) {
  const std::vector<std::string> all(argv, argv + argc);
  const auto dashes = std::ranges::find(all, "--");
  const auto takes_one = [](const std::string& word) { return word == "run" || word == "lend"; };
  if (dashes == all.end() || std::none_of(all.begin(), dashes, takes_one)) return {};
  argc = static_cast<int>(dashes - all.begin());
  return {dashes + 1, all.end()};
}

int Main(int argc, char** argv) {
  const std::vector<std::string> words = TakeCommand(argc, argv);
  CLI::App app("Asks rooflined what this node and its jobs are doing.", "rooflinectl");
  app.set_version_flag("--version", "rooflinectl " ROOFLINED_VERSION);
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.footer("Every command takes --socket, --config and --json.");
  CommonOptions common;
  app.add_option("--socket", common.socket, "The daemon's socket (" + common.socket + ")")
      ->type_name("PATH")
      ->envname("ROOFLINED_SOCKET");
  app.add_option("--config", common.config_file,
                 "The daemon's settings, which also say how to reach other nodes")
      ->type_name("FILE")
      ->envname("ROOFLINED_CONFIG");
  CLI::Option* json = app.add_flag("--json", common.json, "Print JSON");

  std::map<std::string, Command> commands;
  const auto add = [&](const char* name, const char* help, const auto& define) {
    commands[name] = define(*app.add_subcommand(name, help));
  };
  add("status", "Memory traffic, FLOP/s and power of each socket",
      [&](CLI::App& status) { return DefineStatus(status, json); });
  add("top", "The same live, with channels, jobs and sessions", DefineTop);
  add("topology", "Sockets, NUMA nodes, channels, GPUs and NICs", DefineTopology);
  add("jobs", "Slurm's jobs, the latest first",
      [&](CLI::App& jobs) { return DefineJobs(jobs, json); });
  add("job", "What one job did, and what limited it", DefineJob);
  add("compare", "Several runs side by side", DefineCompare);
  add("events", "The events and groups that this CPU has", DefineEvents);
  add("session", "Measure now", [&](CLI::App& session) { return DefineSession(session, json); });
  add("run", "Measure a command", [&](CLI::App& run) { return DefineRun(run, json, words); });
  add("lend", "Leave the counters to a command such as perf or LIKWID",
      [&](CLI::App& lend) { return DefineLend(lend, words); });
  add("doctor", "What can be counted here, and how to mend the rest", DefineDoctor);
  add("selftest", "Run known work on every core, and check the counts",
      [](CLI::App&) { return RunSelftest; });
  add("slurm", "Slurm's hooks, which always exit 0", DefineSlurm);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    // Even a mistyped hook must not drain the node.
    return app.exit(error) == 0 || app.got_subcommand("slurm") ? 0 : kExitUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kExitUsage;
  }
  absl::StatusOr<int> result = commands.at(app.get_subcommands().front()->get_name())(common);
  if (result.ok() && !std::cout.flush())
    result = absl::DataLossError("cannot write the output; is the disk full?");
  if (!result.ok()) std::cerr << "rooflinectl: " << result.status().message() << '\n';
  return result.value_or(kExitFailure);
}

}  // namespace
}  // namespace rooflined::ctl

int main(int argc, char** argv) { return rooflined::ctl::Main(argc, argv); }
