#include "clients/rooflinectl/sessions/process.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iostream>

#include <absl/time/time.h>

#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

std::vector<char*> Arguments(std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  return arguments;
}

int CannotRun(const std::string& program, int error) {
  std::cerr << "rooflinectl: " << SystemError(error, "cannot run " + program).message()
            << "; check its name, its permissions and PATH\n";
  return error == ENOENT ? 127 : 126;
}

// The terminal sends its keys to the whole process group.
bool HasReachedCommand(const siginfo_t& signal) {
  return signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
}

}  // namespace

Signals::Signals() {
  // Were it ignored, the kernel would keep no exit code for us.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&held_);
  for (const int signal :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
  }
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&held_, signal);
  sigset_t blocked = held_;
  // A report that cannot be written must not take the command's exit code with it.
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, &original_);
}

std::optional<siginfo_t> Signals::WaitUntil(Clock::time_point deadline) const {
  siginfo_t signal{};
  do {
    const timespec left =
        absl::ToTimespec(absl::FromChrono(std::max(deadline - Clock::now(), Clock::duration{})));
    if (sigtimedwait(&held_, &signal, &left) > 0) return signal;
  } while (errno == EINTR);
  return std::nullopt;
}

Command::Command(std::vector<std::string> words, const Signals& signals) : signals_(signals) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals.original_mask());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const auto spawn = [&] {
    return posix_spawnp(&pid_, words.front().c_str(), nullptr, &attributes, Arguments(words).data(),
                        environ);
  };
  int error = spawn();
  // A script with no "#!" line, which execvp would give to the shell too.
  if (error == ENOEXEC) {
    words.insert(words.begin(), {"/bin/sh", "-c", "exec \"$@\"", "sh"});
    error = spawn();
  }
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return;
  pid_ = 0;
  exit_code_ = CannotRun(words.front(), error);
}

std::optional<int> Command::WaitUntil(Signals::Clock::time_point deadline) {
  while (!exit_code_) {
    const std::optional<siginfo_t> signal = signals_.WaitUntil(deadline);
    if (!signal) break;
    int status = 0;
    rusage usage{};
    if (signal->si_signo != SIGCHLD) {
      if (!HasReachedCommand(*signal)) kill(pid_, signal->si_signo);
    } else if (wait4(pid_, &status, WNOHANG, &usage) == pid_) {
      exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
      cpu_seconds_ = absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                                           absl::DurationFromTimeval(usage.ru_stime));
    }
  }
  return exit_code_;
}

int BecomeCommand(std::vector<std::string> words) {
  execvp(words.front().c_str(), Arguments(words).data());
  return CannotRun(words.front(), errno);
}

}  // namespace rooflined::ctl
