#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/jobs/accounting.h"
#include "daemon/sessions/grant.h"
#include "daemon/sessions/loan_file.h"
#include "daemon/sessions/session.h"

namespace rooflined {

// Hands out sessions and loans, and sees that the counters come back. Its thread ends those whose
// lease or rights have run out, and lends to jobs whose constraints ask for it. Any thread may
// call.
class Desk {
 public:
  using Grants = std::vector<std::shared_ptr<Grant>>;

  // Before the sampler starts. It takes over the loans of the daemon before.
  Desk(Sampler& sampler, Accounting& accounting, SessionSettings settings, LoanFile loan_file);
  Desk(const Desk&) = delete;
  Desk& operator=(const Desk&) = delete;
  ~Desk() { Stop(); }

  // Before the sampler stops. Sessions get their totals, and loans are kept for the next daemon.
  void Stop();

  // What has been granted stays so.
  void Reload(SessionSettings settings);

  Caller Identify(uid_t uid) const { return rooflined::Identify(uid, settings()); }
  // It gives a job that has only just begun a moment to be noticed.
  absl::StatusOr<Scope> Resolve(const Caller& caller, const Wish& wish, const Machine& machine);
  absl::Status CheckRights(const Caller& caller, const Scope& scope);

  // Both are for terms that the caller has the right to. What they return counts against the limits
  // until it is forgotten.
  absl::StatusOr<std::shared_ptr<Grant>> Open(Terms terms, Order order, Turn turn);
  absl::StatusOr<std::shared_ptr<Grant>> Lend(Terms terms);
  void End(Grant& grant, v1::Ending ending);
  void Forget(const Grant& grant);

  // These never wait for the sampler. The oldest comes first.
  Grants InForce();
  std::shared_ptr<Grant> FindInForce(std::uint64_t id);
  Lent lent();

 private:
  absl::StatusOr<std::shared_ptr<Grant>> Add(Terms terms, std::optional<Order> order);
  SessionSettings settings() const;
  Grants All();
  void ApplyLoans();

  void Watch();
  void EndWhatIsDue();
  void LendByConstraint(const std::vector<ListedRun>& runs);

  Sampler& sampler_;
  Accounting& accounting_;

  mutable std::mutex settings_mutex_;
  SessionSettings settings_;

  // Held while loans are saved and put into effect, so that both happen in the same order.
  std::mutex lending_;
  const LoanFile loan_file_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::uint64_t, std::shared_ptr<Grant>> grants_;
  std::uint64_t last_id_;
  bool jobs_changed_ = false, stopping_ = false;
  std::thread thread_;
};

}  // namespace rooflined
