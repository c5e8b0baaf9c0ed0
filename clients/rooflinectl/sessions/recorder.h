#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/rooflinectl/daemon_client.h"
#include "clients/rooflinectl/sessions/tally.h"

namespace rooflined::ctl {

// Runs a recipe's session on the daemon: it reads, rotates the events where they do not all fit,
// and keeps the tallies. The caller does the waiting.
class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    std::string socket;
    v1::Scope scope;
    bool per_cpu = false;
    std::optional<Clock::duration> period;
  };

  Recorder(const Recipe& recipe, Options options);

  // After a loss it may be called again, and the time in between is a gap.
  absl::Status Open();
  const v1::SessionOpened& opened() const { return opened_; }
  // Why the session is gone. Empty while it goes on.
  const std::string& loss() const { return loss_; }
  Clock::time_point start() const { return *start_; }

  // When Step is to be called next.
  Clock::time_point due() const { return std::min(read_due_, period_due_); }
  // Both return the tally of a period that has ended.
  std::optional<Tally> Step();
  std::optional<Tally> Close(bool count_loss_as_gap);
  const Tally& total() const { return total_; }

 private:
  void Read();
  // Returns whether it was a turn of the usual length.
  bool Take(const v1::Reading& reading);
  void Lose(const absl::Status& status);
  void Schedule(Clock::duration cost);
  void Fold(const Round& round);
  void Settle();
  void NoteGap();

  const Recipe& recipe_;
  const Options options_;
  std::optional<DaemonClient> daemon_;
  std::unique_ptr<Stream<v1::OpenSessionResponse>> stream_;
  v1::SessionOpened opened_;
  std::string loss_;

  std::vector<v1::Turn> turns_;
  std::size_t turn_ = 0, turns_in_round_ = 0;
  Clock::duration turn_length_{}, pause_{}, last_cost_{};
  std::optional<Clock::time_point> start_;
  Clock::time_point read_due_, period_due_ = Clock::time_point::max();

  // The last whole round is held back, to take in an unfinished one at the end of a period.
  std::optional<Round> whole_;
  Round current_;
  Tally period_, total_;
};

}  // namespace rooflined::ctl
