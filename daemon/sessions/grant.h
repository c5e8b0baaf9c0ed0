#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <absl/time/time.h>

#include "daemon/host/time.h"
#include "daemon/sessions/rights.h"
#include "rooflined/v1/session.pb.h"

namespace rooflined {

class Session;

struct Terms {
  Caller caller;
  Scope scope;
  absl::Time start;
  // Unset for the loan of a job with this constraint.
  std::optional<Duration> lease;
  std::string constraint;
  // No renewal takes it beyond this.
  Instant last_moment = Instant::max();
  // An earlier daemon granted it, and its holder has not come back yet.
  bool inherited = false;
};

// A session or a loan, for as long as it lasts. Any thread may call.
class Grant {
 public:
  // `session` is null for a loan.
  Grant(std::uint64_t id, Terms terms, std::shared_ptr<Session> session, Instant now);

  std::uint64_t id() const { return id_; }
  const Terms& terms() const { return terms_; }
  Session* session() const { return session_.get(); }

  void Renew(Instant now);
  bool HasExpired(Instant now);

  // The first call runs `release`, and every call returns after that.
  void End(v1::Ending ending, Instant now, const std::function<void()>& release);
  // False from the moment that it begins to end.
  bool in_force();
  // Unset if it has not ended by then.
  std::optional<v1::Ending> AwaitEnd(Duration patience);

  // For the stream that serves it, which a client that does not read could hold up for ever.
  void OnStall(std::function<void()> cancel);
  void CancelIfStalled(Instant now);

 private:
  const std::uint64_t id_;
  const Terms terms_;
  const std::shared_ptr<Session> session_;

  std::mutex mutex_;
  std::condition_variable released_;
  Instant expires_ = Instant::max();
  std::optional<v1::Ending> ending_;
  std::optional<Instant> released_at_;
  std::function<void()> cancel_;
};

}  // namespace rooflined
