#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace rooflined::ctl {

// Holds back the signals that would end this program, so that it can finish its work first. Make
// it before any thread starts.
class Signals {
 public:
  using Clock = std::chrono::steady_clock;

  Signals();

  std::optional<siginfo_t> WaitUntil(Clock::time_point deadline) const;
  const sigset_t& original_mask() const { return original_; }

 private:
  sigset_t held_{}, original_{};
};

// The user's command, with this program's affinity, descriptors and environment.
class Command {
 public:
  // One that cannot be started says so, and has ended with a shell's exit code.
  Command(std::vector<std::string> words, const Signals& signals);

  bool started() const { return pid_ > 0; }
  // Passes on the signals that come meanwhile. The exit code is 128 plus a fatal signal's number.
  std::optional<int> WaitUntil(Signals::Clock::time_point deadline);
  // Once it has ended: its own, and that of the children that it waited for.
  double cpu_seconds() const { return cpu_seconds_; }

 private:
  const Signals& signals_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  double cpu_seconds_ = 0;
};

// Returns only if it fails, with a shell's exit code.
int BecomeCommand(std::vector<std::string> words);

}  // namespace rooflined::ctl
