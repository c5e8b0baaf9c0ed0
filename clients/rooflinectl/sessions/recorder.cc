#include "clients/rooflinectl/sessions/recorder.h"

#include <algorithm>

#include "clients/rooflinectl/sessions/ending.h"
#include "daemon/host/time.h"

namespace rooflined::ctl {
namespace {

using namespace std::chrono_literals;

// It renews the lease, and keeps a disturbance from spoiling more than its own second.
constexpr Duration kLongestPause = 1s;
// Turns begin short, so that every event has had one even if the command soon ends.
constexpr Duration kFirstTurn = 5ms;
constexpr Duration kUsualTurn = 100ms;

}  // namespace

Recorder::Recorder(const Recipe& recipe, Options options)
    : recipe_(recipe), options_(std::move(options)), period_(recipe), total_(recipe) {}

absl::Status Recorder::Open() {
  daemon_.emplace(options_.socket);
  v1::OpenSessionRequest request;
  request.mutable_events()->Add(recipe_.events.begin(), recipe_.events.end());
  *request.mutable_scope() = options_.scope;
  request.set_per_cpu(options_.per_cpu);
  turns_.assign(1, {});
  if (recipe_.may_rotate) {
    const auto plan = daemon_->PlanSession(request.events(), request.scope());
    if (!plan.ok()) return plan.status();
    if (plan->turns_size() > 1) turns_.assign(plan->turns().begin(), plan->turns().end());
    if (plan->turns_size() > 1) *request.mutable_turn() = turns_.front();
  }
  auto stream = daemon_->OpenSession(request);
  const auto first = stream->Next();
  if (!first.ok()) return first.status();

  if (start_) NoteGap();
  if (!start_) start_ = Clock::now();
  if (options_.period && !stream_) period_due_ = std::min(period_due_, *start_ + *options_.period);
  stream_ = std::move(stream);
  opened_ = first->opened();
  loss_.clear();
  turn_ = 0;
  turn_length_ = kFirstTurn;
  Schedule({});
  return absl::OkStatus();
}

void Recorder::Schedule(Clock::duration cost) {
  // One slow read means that we were held up, and not that reads are dear.
  const Clock::duration usual = std::min(std::exchange(last_cost_, cost), cost);
  // Switching interrupts the CPUs, so it gets at most a tenth of the time.
  pause_ = stream_ && turns_.size() > 1 ? std::max(turn_length_, 10 * usual) : kLongestPause;
  read_due_ = Clock::now() + pause_;
}

std::optional<Tally> Recorder::Step() {
  const Clock::time_point began = Clock::now();
  if (stream_) Read();
  Schedule(Clock::now() - began);
  if (Clock::now() < period_due_) return std::nullopt;
  if (stream_ && !whole_) {
    period_due_ = read_due_;
    return std::nullopt;
  }
  stream_ ? Settle() : NoteGap();
  period_due_ = *start_ + ((Clock::now() - *start_) / *options_.period + 1) * *options_.period;
  return std::exchange(period_, Tally(recipe_));
}

void Recorder::Read() {
  v1::ReadSessionRequest request;
  request.set_id(opened_.session().id());
  turn_ = (turn_ + 1) % turns_.size();
  if (turns_.size() > 1) *request.mutable_next_turn() = turns_[turn_];
  const auto response = daemon_->ReadSession(request);
  if (!response.ok()) return Lose(response.status());

  if (Take(response->reading()) && ++turns_in_round_ == turns_.size()) {
    if (whole_) Fold(*whole_);
    whole_ = std::exchange(current_, {});
    turns_in_round_ = 0;
    turn_length_ = std::min<Duration>(2 * turn_length_, kUsualTurn);
  }
  if (!response->turn_refusal().empty()) current_.reason = response->turn_refusal();
}

bool Recorder::Take(const v1::Reading& reading) {
  const double seconds = reading.end_seconds() - reading.start_seconds();
  if (turns_.size() == 1 || seconds <= 3 * ToSeconds(std::max<Duration>(pause_, kUsualTurn))) {
    current_.Add(reading);
    return true;
  }
  // Scaling the other turns up over all this time would be a guess.
  Settle();
  Round alone{.reason = "rooflinectl was held up while its events took turns"};
  alone.Add(reading);
  Fold(alone);
  return false;
}

// A daemon that has ended the session says why on the stream.
void Recorder::Lose(const absl::Status& status) {
  const auto last = absl::IsDeadlineExceeded(status) ? status : stream_->Next();
  stream_.reset();
  if (last.ok()) Take(last->ended().unread());
  loss_ = last.ok() ? Explain(last->ended().ending()) : "rooflined stopped answering";
  Settle();
}

std::optional<Tally> Recorder::Close(bool count_loss_as_gap) {
  if (stream_) {
    const auto ended = daemon_->CloseSession(opened_.session().id());
    ended.ok() ? void(Take(ended->unread())) : Lose(ended.status());
  }
  stream_.reset();
  Settle();
  if (!loss_.empty() && count_loss_as_gap) NoteGap();
  // What is left after the last period is too short for a figure of its own.
  if (!options_.period || period_.seconds() < 0.1 * ToSeconds(*options_.period))
    return std::nullopt;
  return period_;
}

void Recorder::Fold(const Round& round) {
  period_.Add(round);
  total_.Add(round);
}

void Recorder::Settle() {
  if (whole_) whole_->Add(current_);
  if (whole_ || current_.seconds > 0) Fold(whole_ ? *whole_ : current_);
  whole_.reset();
  current_ = {};
  turns_in_round_ = 0;
}

void Recorder::NoteGap() {
  Fold({.seconds = std::max(0.0, ToSeconds(Clock::now() - *start_) - total_.seconds()),
        .reason = loss_});
}

}  // namespace rooflined::ctl
