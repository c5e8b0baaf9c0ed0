#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/sessions/commands.h"
#include "clients/rooflinectl/sessions/event_syntax.h"
#include "clients/rooflinectl/sessions/printer.h"
#include "clients/rooflinectl/sessions/process.h"
#include "clients/rooflinectl/sessions/recorder.h"
#include "clients/rooflinectl/sessions/surroundings.h"
#include "daemon/host/cpu_list.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

using Clock = Recorder::Clock;

std::vector<CpuId> CpusOf(const std::string& list) {
  return ParseCpuList(list).value_or(std::vector<CpuId>{});
}

Printer::Format FormatOf(const CommonOptions& common, const MeasureOptions& options) {
  using enum Printer::Format;
  return options.csv ? kCsv : !common.json ? kTable : options.period ? kJsonLines : kJson;
}

// One use of `session` or `run`, from the user's options to the last report.
class Measurer {
 public:
  Measurer(const CommonOptions& common, const MeasureOptions& options, int descriptor)
      : common_(common), options_(options), printer_(FormatOf(common, options), descriptor) {}

  // Counting has begun when it returns.
  absl::Status Begin(const v1::Scope& scope, const std::vector<std::string>& command = {}) {
    const auto path = ExpandPath(options_.output.value_or(""));
    if (!path.ok()) return path.status();
    ROOFLINED_RETURN_IF_ERROR(Prepare(scope, /*watch_activity=*/!command.empty()));
    recorder_.emplace(recipe_,
                      Recorder::Options{common_.socket, scope, options_.per_cpu, options_.period});
    ROOFLINED_RETURN_IF_ERROR(recorder_->Open());
    // Only now, so that a refusal leaves an older file as it was.
    if (options_.output) ROOFLINED_RETURN_IF_ERROR(printer_.RedirectTo(*path));
    for (const std::string& word : command) report_.add_command(ValidUtf8(word));
    Describe(recorder_->opened());
    return absl::OkStatus();
  }

  Recorder& recorder() { return *recorder_; }
  const absl::Status& printing() const { return printer_.status(); }
  void Note(const std::string& note) { report_.add_notes(note); }

  void PrintPeriod(const std::optional<Tally>& period) {
    if (!period) return;
    v1::SessionReport report = ReportOf(*period);
    report.set_total(false);
    report.set_start_seconds(printed_seconds_);
    printed_seconds_ += period->seconds();
    printer_.Print(report);
  }

  void NoteOtherWork(double own_seconds) {
    if (!activity_) return;
    const double other = recorder_->total().CountOf(*activity_) - own_seconds;
    const double available =
        recorder_->total().seconds() * static_cast<double>(CpusOf(report_.cpus()).size());
    // Idle CPUs still take interrupts.
    if (other < 0.02 + 0.05 * own_seconds + 0.005 * available) return;
    Note(absl::StrFormat(
        "Other work ran on these CPUs, and is in the figures: %.2f s of CPU time beside the "
        "command's %.2f s. Give the command CPUs of its own, as with 'taskset -c 4-7 rooflinectl "
        "run'.",
        other, own_seconds));
  }

  // Returns whether anything was measured.
  bool PrintTotal(std::optional<int> exit_code = std::nullopt) {
    v1::SessionReport report = ReportOf(recorder_->total());
    report.set_total(true);
    report.set_start_seconds(0);
    if (exit_code) report.set_exit_code(*exit_code);
    printer_.Print(report);
    for (const std::string& note : report.notes()) {
      if (options_.csv || options_.output) std::cerr << "rooflinectl: " << note << '\n';
    }
    return std::ranges::any_of(report.metrics(),
                               [](const auto& each) { return each.figure().coverage() > 0; });
  }

 private:
  absl::Status Prepare(const v1::Scope& scope, bool watch_activity) {
    const DaemonClient daemon(common_.socket);
    const auto node = daemon.DescribeNode();
    if (!node.ok()) return node.status();
    *report_.mutable_node() = node->node();
    report_.mutable_node()->clear_plan();
    const auto known = daemon.ListEvents();
    if (!known.ok()) return known.status();
    const auto rights = daemon.PlanSession({}, scope);
    // A mistake in what was asked for is told first.
    auto recipe = MakeRecipe(options_.groups, options_.events, *known,
                             rights.ok() ? rights->socket_wide_refusal() : "");
    if (!recipe.ok() || !rights.ok()) return recipe.ok() ? rights.status() : recipe.status();
    recipe_ = *std::move(recipe);
    if (const auto active = ParseEvent("cpu_active_seconds", *known);
        watch_activity && active.ok()) {
      activity_ = recipe_.Need(*active);
    }
    return absl::OkStatus();
  }

  void Describe(const v1::SessionOpened& opened) {
    const v1::Session& session = opened.session();
    report_.set_cpus(session.cpus());
    report_.set_job_id(session.job_id());
    *report_.mutable_start_time() = session.start_time();
    report_.mutable_groups()->Add(recipe_.groups.begin(), recipe_.groups.end());
    const std::vector<CpuId> cpus = CpusOf(session.cpus());
    bool whole_sockets = true;
    for (const v1::Socket& socket : report_.node().sockets()) {
      const std::vector<CpuId> own = CpusOf(socket.cpus());
      if (std::ranges::find_first_of(own, cpus) == own.end()) continue;
      sockets_.push_back(socket.socket());
      whole_sockets = whole_sockets && std::ranges::includes(cpus, own);
    }
    if (!recipe_.socket_wide.empty() && !whole_sockets) {
      Note(
          "Memory traffic and energy are those of whole sockets, and L3 requests those of whole "
          "caches, whichever CPUs caused them. So a ratio with FLOPs holds only if the others were "
          "idle.");
    }
    // A long command should not run for nothing.
    std::set<std::string> causes;
    for (const auto& [event, fault] : opened.faults()) {
      if (report_.command().empty() || common_.json || !causes.insert(fault.cause()).second)
        continue;
      std::cerr << "rooflinectl: not all is counted: " << fault.detail() << '\n';
    }
  }

  v1::SessionReport ReportOf(const Tally& tally) const {
    v1::SessionReport report = report_;
    tally.Report(sockets_, report);
    return report;
  }

  const CommonOptions& common_;
  const MeasureOptions& options_;
  Printer printer_;
  Recipe recipe_;
  std::optional<std::size_t> activity_;
  std::optional<Recorder> recorder_;
  // What all reports have in common.
  v1::SessionReport report_;
  std::vector<std::uint32_t> sockets_;
  double printed_seconds_ = 0;
};

void StopAtInput() {
  std::thread([] {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, -1) < 0) continue;
    kill(getpid(), SIGTERM);
  }).detach();
}

bool StartsTasksElsewhere(const std::string& program) {
  return std::filesystem::path(program).filename() == "srun";
}

}  // namespace

absl::StatusOr<int> RunSession(const CommonOptions& common, const MeasureOptions& options) {
  const Signals signals;
  v1::Scope own_job;
  own_job.set_job_id(SlurmJobId());
  Measurer measurer(common, options, STDOUT_FILENO);
  ROOFLINED_RETURN_IF_ERROR(measurer.Begin(options.scope.value_or(own_job)));
  if (options.until_input) {
    StopAtInput();
    std::cerr << "Measuring until input comes or ends.\n";
  } else if (!options.duration && isatty(STDERR_FILENO) != 0) {
    std::cerr << "Measuring until Ctrl-C.\n";
  }

  Recorder& recorder = measurer.recorder();
  const Clock::time_point end =
      options.duration ? recorder.start() + *options.duration : Clock::time_point::max();
  while (recorder.loss().empty() && measurer.printing().ok() &&
         !signals.WaitUntil(std::min(recorder.due(), end)) && Clock::now() < end) {
    measurer.PrintPeriod(recorder.Step());
  }
  measurer.PrintPeriod(recorder.Close(/*count_loss_as_gap=*/false));
  const bool measured = measurer.PrintTotal();
  if (!recorder.loss().empty())
    return absl::AbortedError("the session ended early, because " + recorder.loss());
  if (ErrnoOf(measurer.printing()) != EPIPE) ROOFLINED_RETURN_IF_ERROR(measurer.printing());
  return measured ? 0 : 1;
}

absl::StatusOr<int> RunCommand(const CommonOptions& common, const MeasureOptions& options,
                               const std::vector<std::string>& command) {
  const Task task = TaskOfSrun();
  if (task == Task::kOther) return BecomeCommand(command);
  const Signals signals;
  Measurer measurer(common, options, STDERR_FILENO);
  if (absl::Status begun = measurer.Begin(options.scope.value_or(ScopeOfCommand()), command);
      !begun.ok()) {
    if (task != Task::kFirstOnNode) return begun;
    // The other tasks are running, and would wait for this one for ever.
    std::cerr << "rooflinectl: running unmeasured: " << begun.message() << '\n';
    return *Command(command, signals).WaitUntil(Clock::time_point::max());
  }
  if (const auto early = signals.WaitUntil({})) return 128 + early->si_signo;

  Recorder& recorder = measurer.recorder();
  Command running(command, signals);
  std::optional<int> exit_code;
  while (!(exit_code = running.WaitUntil(recorder.due()))) {
    if (!recorder.loss().empty()) recorder.Open().IgnoreError();
    measurer.PrintPeriod(recorder.Step());
  }
  if (!running.started()) return *exit_code;
  measurer.PrintPeriod(recorder.Close(/*count_loss_as_gap=*/true));

  if (StartsTasksElsewhere(command.front())) {
    measurer.Note(
        "This measured this node only. For a report from each node, use 'srun rooflinectl run -- "
        "...'.");
  } else if (task != Task::kFirstOnNode) {
    measurer.NoteOtherWork(running.cpu_seconds());
  }
  measurer.PrintTotal(exit_code);
  if (!measurer.printing().ok())
    std::cerr << "rooflinectl: " << measurer.printing().message() << '\n';
  return *exit_code;
}

}  // namespace rooflined::ctl
