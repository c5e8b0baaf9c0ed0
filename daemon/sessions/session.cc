#include "daemon/sessions/session.h"

namespace rooflined {

absl::Status Session::Open(Turn turn) {
  const std::lock_guard lock(mutex_);
  if (closed_) return absl::AbortedError("the session ended before it began; try again");
  absl::StatusOr<std::map<std::size_t, Fault>> faults = StoppingError();
  sampler_.Measure([&](Measuring& measuring) { faults = measuring.Open(id_, order_, turn); });
  start_ = sampler_.Now();
  open_ = faults.ok();
  if (open_) faults_ = *faults;
  return faults.status();
}

bool Session::Update(const std::function<void(Measuring&)>& then) {
  return open_ && sampler_.Measure([&](Measuring& measuring) {
    latest_ = std::make_shared<const Counts>(measuring.Read(id_));
    then(measuring);
  });
}

void Session::Close() {
  const std::lock_guard lock(mutex_);
  Update([&](Measuring& measuring) { measuring.Close(id_); });
  open_ = false;
  closed_ = true;
}

std::shared_ptr<const Counts> Session::Peek() {
  const std::lock_guard lock(mutex_);
  return Update([](Measuring&) {}) ? latest_ : nullptr;
}

std::optional<Stretch> Session::Read(std::optional<Turn> next, absl::Status& refusal) {
  const std::lock_guard lock(mutex_);
  const auto go_on = [&](Measuring& measuring) {
    if (next) refusal = measuring.Switch(id_, *std::move(next));
  };
  if (!Update(go_on)) return std::nullopt;
  return Stretch{std::exchange(read_, latest_), latest_};
}

Stretch Session::Whole() {
  const std::lock_guard lock(mutex_);
  return {none_, latest_};
}

Stretch Session::Unread() {
  const std::lock_guard lock(mutex_);
  return {read_, latest_};
}

}  // namespace rooflined
