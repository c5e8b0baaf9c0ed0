#include "clients/rooflinectl/jobs/hooks.h"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/jobs/report.h"
#include "clients/rooflinectl/jobs/slurm_environment.h"
#include "clients/rooflinectl/output.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

constexpr std::chrono::milliseconds kPatience{1600};
constexpr timeval kLastMoment{.tv_sec = 1, .tv_usec = 800'000};

// The calls have a deadline. This is for all else, such as a log on a file system that hangs.
void ExitInTime() {
  for (const int signal : {SIGALRM, SIGABRT, SIGBUS, SIGSEGV, SIGPIPE}) {
    std::signal(signal, [](int) { _exit(0); });
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const itimerval timer{.it_value = kLastMoment};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// One write, so that the lines of Epilogs that run at once do not mix.
absl::Status Append(const std::string& path, const std::string& line) {
  const auto file = FileDescriptor::Open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0600);
  if (!file.ok()) return WithRemedy(file.status(), "give --log a file in a directory that exists");
  const ssize_t size = write(file->get(), line.data(), line.size());
  if (size == std::ssize(line)) return absl::OkStatus();
  return SystemError(size < 0 ? errno : ENOSPC, "cannot write " + path);
}

absl::Status Prolog(const DaemonClient& daemon, const CommonOptions& common) {
  const auto request = ReadPrologEnvironment(std::getenv);
  if (!request.ok()) return request.status();
  const auto response = daemon.BeginJob(*request);
  if (response.ok() && common.json) std::cout << ToJson(*response, /*one_line=*/true);
  return response.status();
}

absl::Status Epilog(const DaemonClient& daemon, const CommonOptions& common,
                    const HookOptions& options) {
  const auto request = ReadEpilogEnvironment(std::getenv);
  if (!request.ok()) return request.status();
  const auto ended = daemon.EndJob(*request);
  if (!common.json && !options.log_file) return ended.status();

  // This has the last interval's bytes too, and works even where the store does not.
  auto record =
      daemon.GetJob(request->job_id(), ended.ok() ? std::optional(ended->run()) : std::nullopt);
  if (!record.ok() || record->state() != v1::JOB_STATE_FINISHED) record = ended;
  if (!record.ok()) return record.status();
  record->clear_timeline();
  const std::string line = ToJson(*record, /*one_line=*/true);
  if (common.json) std::cout << line;
  if (options.log_file) ROOFLINED_RETURN_IF_ERROR(Append(*options.log_file, line));
  return ended.status();
}

// Only its stderr reaches the job's output.
absl::Status TaskEpilog(const DaemonClient& daemon, const CommonOptions& common) {
  const auto job = ReadPrologEnvironment(std::getenv);
  if (!job.ok()) return job.status();
  if (absl::NullSafeStringView(std::getenv("ROOFLINED_REPORT")) == "0") return absl::OkStatus();
  auto record = daemon.GetJob(job->job_id(), std::nullopt);
  // A daemon that is down is the operators' concern, and would put a line in every job's output.
  if (!record.ok() || record->state() == v1::JOB_STATE_FINISHED) return absl::OkStatus();
  if (!record->details().has_node_count() && job->details().has_node_count()) {
    record->mutable_details()->set_node_count(job->details().node_count());
  }
  std::cerr << (common.json ? ToJson(*record, /*one_line=*/true)
                            : FormatJob(*record, /*at_end_of_script=*/true));
  return absl::OkStatus();
}

}  // namespace

void RunHook(const CommonOptions& common, const HookOptions& options) {
  ExitInTime();
  const DaemonClient daemon(common.socket, kPatience);
  using enum HookOptions::Kind;
  const absl::Status status = options.kind == kProlog   ? Prolog(daemon, common)
                              : options.kind == kEpilog ? Epilog(daemon, common, options)
                                                        : TaskEpilog(daemon, common);
  if (!status.ok()) std::cerr << "rooflinectl: " << status.message() << '\n';
  std::cout.flush();
  // gRPC's own shutdown can take longer than all the rest.
  _exit(0);
}

}  // namespace rooflined::ctl
