#include "clients/rooflinectl/jobs/hooks.h"

#include <fcntl.h>
#include <sys/time.h>
#include <syslog.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "clients/rooflinectl/analysis/assessment.h"
#include "clients/rooflinectl/cluster/archive_hook.h"
#include "clients/rooflinectl/cluster/cluster_client.h"
#include "clients/rooflinectl/cluster/combine.h"
#include "clients/rooflinectl/cluster/roll_call.h"
#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/jobs/report.h"
#include "clients/rooflinectl/jobs/slurm_environment.h"
#include "clients/rooflinectl/json.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

constexpr std::chrono::milliseconds kPatience{1600};
// It leaves the time to combine their answers.
constexpr std::chrono::milliseconds kPatienceWithNodes{1400};
constexpr timeval kLastMoment{.tv_sec = 1, .tv_usec = 800'000};
constexpr timeval kLastMomentToArchive{.tv_sec = 20};

// The calls have a deadline. This is for all else, such as a log on a file system that hangs.
void ExitBy(const timeval& last_moment) {
  for (const int signal : {SIGALRM, SIGABRT, SIGBUS, SIGSEGV, SIGPIPE}) {
    std::signal(signal, [](int) { _exit(0); });
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const itimerval timer{.it_value = last_moment};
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

v1::GetJobRequest QueryFor(const std::string& job_id) {
  v1::GetJobRequest query;
  query.set_job_id(job_id);
  query.set_without_timeline(true);
  return query;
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
  v1::GetJobRequest query = QueryFor(request->job_id());
  if (ended.ok()) query.set_run(ended->run());
  auto record = daemon.GetJob(query);
  if (!record.ok() || record->state() != v1::JOB_STATE_FINISHED) record = ended;
  if (!record.ok()) return record.status();
  record->clear_timeline();
  Assess(*record);
  const std::string line = ToJson(*record, /*one_line=*/true);
  if (common.json) std::cout << line;
  if (options.log_file) ROOFLINED_RETURN_IF_ERROR(Append(*options.log_file, line));
  return ended.status();
}

// Nothing for a job on one node, where TCP is off, or where no node answers.
std::optional<v1::JobRecord> AskAllNodes(const CommonOptions& common,
                                         const v1::GetJobRequest& query) {
  const auto deadline = ClusterClient::Clock::now() + kPatienceWithNodes;
  const auto nodes = NodesOf(ReadNodeList(std::getenv));
  if (!nodes.ok() || nodes->size() == 1) return std::nullopt;
  const auto config = ReadConfig(common);
  const auto cluster = config.ok() ? ClusterClient::Make(*config) : config.status();
  if (!cluster.ok()) return std::nullopt;
  v1::JobRecord job = Combine(query.job_id(), cluster->GetJob(*nodes, query, {deadline}));
  return job.nodes().empty() ? std::nullopt : std::optional(std::move(job));
}

// Only its stderr reaches the job's output.
absl::Status TaskEpilog(const DaemonClient& daemon, const CommonOptions& common) {
  const auto job = ReadPrologEnvironment(std::getenv);
  if (!job.ok()) return job.status();
  if (absl::NullSafeStringView(std::getenv("ROOFLINED_REPORT")) == "0") return absl::OkStatus();
  const v1::GetJobRequest query = QueryFor(job->job_id());
  const std::optional<v1::JobRecord> whole = AskAllNodes(common, query);
  auto record = whole ? *whole : daemon.GetJob(query);
  // A daemon that is down is the operators' concern, and would put a line in every job's output.
  if (!record.ok() || record->state() == v1::JOB_STATE_FINISHED) return absl::OkStatus();
  AddSizeOfOwnJob(std::getenv, *record);
  Assess(*record);
  std::cerr << (common.json ? ToJson(*record, /*one_line=*/true)
                            : FormatJob(*record, /*at_end_of_script=*/true));
  return absl::OkStatus();
}

}  // namespace

void RunHook(const CommonOptions& common, const HookOptions& options) {
  using enum HookOptions::Kind;
  ExitBy(options.kind == kArchive ? kLastMomentToArchive : kLastMoment);
  const DaemonClient daemon(common.socket, kPatience);
  const absl::Status status = options.kind == kProlog       ? Prolog(daemon, common)
                              : options.kind == kEpilog     ? Epilog(daemon, common, options)
                              : options.kind == kTaskEpilog ? TaskEpilog(daemon, common)
                                                            : ArchiveJob(common, options.archive);
  const std::string complaint(status.message());
  if (!status.ok()) std::cerr << "rooflinectl: " << complaint << '\n';
  // slurmctld drops its scripts' output.
  if (!status.ok() && options.kind == kArchive)
    syslog(LOG_DAEMON | LOG_ERR, "%s", complaint.c_str());
  std::cout.flush();
  // gRPC's own shutdown can take longer than all the rest.
  _exit(0);
}

}  // namespace rooflined::ctl
