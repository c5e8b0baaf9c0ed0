#include <iostream>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/json.h"
#include "clients/rooflinectl/sessions/commands.h"
#include "clients/rooflinectl/sessions/ending.h"
#include "clients/rooflinectl/sessions/process.h"
#include "clients/rooflinectl/sessions/surroundings.h"

namespace rooflined::ctl {
namespace {

struct Borrowed {
  DaemonClient daemon;
  std::unique_ptr<Stream<v1::BorrowResponse>> stream;
  v1::Loan loan;
};

absl::StatusOr<Borrowed> Borrow(const std::string& socket, const v1::BorrowRequest& request) {
  Borrowed borrowed{DaemonClient(socket)};
  borrowed.stream = borrowed.daemon.Borrow(request);
  const auto first = borrowed.stream->Next();
  if (!first.ok()) return first.status();
  borrowed.loan = first->loan();
  return borrowed;
}

// Renews the loan, and borrows again if it has ended. Returns false once it has been called in.
bool Keep(const std::string& socket, const v1::BorrowRequest& request, Borrowed& borrowed) {
  if (borrowed.stream) {
    const absl::Status renewed = borrowed.daemon.RenewLease(borrowed.loan.id());
    // A daemon that hangs counts nothing either.
    if (renewed.ok() || absl::IsDeadlineExceeded(renewed)) return true;
    const v1::Ending ending = borrowed.stream->Next().value_or(v1::BorrowResponse()).ending();
    borrowed.stream.reset();
    if (ending != v1::ENDING_UNSPECIFIED && ending != v1::ENDING_DAEMON_STOPPED) {
      std::cerr << "rooflinectl: the loan ended, because " << Explain(ending)
                << "; the command's counts may be disturbed\n";
    }
    if (ending == v1::ENDING_CLOSED) return false;
  }
  if (auto again = Borrow(socket, request); again.ok()) borrowed = *std::move(again);
  return true;
}

}  // namespace

absl::StatusOr<int> RunLend(const CommonOptions& common, const LendOptions& options,
                            const std::vector<std::string>& command) {
  const Task task = TaskOfSrun();
  if (task == Task::kOther) return BecomeCommand(command);
  const Signals signals;
  v1::BorrowRequest request;
  *request.mutable_scope() = options.scope.value_or(ScopeOfCommand());
  request.set_cores_only(options.cores_only);
  request.set_lease_seconds(ToSeconds(options.lease));
  auto borrowed = Borrow(common.socket, request);
  if (!borrowed.ok() && task != Task::kFirstOnNode) return borrowed.status();
  if (!borrowed.ok()) {
    // The other tasks are running, and would wait for this one for ever.
    std::cerr << "rooflinectl: running with no loan: " << borrowed.status().message() << '\n';
  } else if (common.json) {
    std::cerr << ToJson(borrowed->loan, /*one_line=*/true);
  } else if (borrowed->loan.sockets().empty() && !options.cores_only) {
    std::cerr << "rooflinectl: lending the core counters of CPU " << borrowed->loan.cpus()
              << " only; those of memory and L3 need a job that has the whole node\n";
  }
  if (const auto early = signals.WaitUntil({})) return 128 + early->si_signo;

  Command running(command, signals);
  const Duration pause = std::min<Duration>(options.lease / 4, std::chrono::seconds(1));
  std::optional<int> exit_code;
  for (bool wanted = borrowed.ok();
       !(exit_code = running.WaitUntil(Signals::Clock::now() + pause));) {
    wanted = wanted && Keep(common.socket, request, *borrowed);
  }
  // Should this fail, the end of the stream returns it.
  if (borrowed.ok() && borrowed->stream)
    borrowed->daemon.ReturnLoan(borrowed->loan.id()).IgnoreError();
  return *exit_code;
}

}  // namespace rooflined::ctl
