#include "daemon/sessions/desk.h"

#include <pthread.h>

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "daemon/host/cpu_list.h"
#include "daemon/host/log.h"
#include "daemon/sessions/limits.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

// For a borrower to find the daemon again after its restart.
constexpr Duration kInheritedLease = 10s;
constexpr Duration kTimeToNoticeJob = 500ms;
constexpr Duration kRound = 100ms;

bool IsLoan(const std::shared_ptr<Grant>& grant) { return grant->session() == nullptr; }

}  // namespace

// Ids begin at the time, so that one from before a restart names nothing after it.
Desk::Desk(Sampler& sampler, Accounting& accounting, SessionSettings settings, LoanFile loan_file)
    : sampler_(sampler),
      accounting_(accounting),
      settings_(std::move(settings)),
      loan_file_(std::move(loan_file)),
      last_id_(absl::ToUnixMicros(absl::Now())) {
  const auto loans = loan_file_.Load();
  if (!loans.ok()) {
    Log(LogLevel::kWarning,
        absl::StrCat("earlier loans are not honoured: ", loans.status().message()));
  }
  for (Terms terms : loans.value_or(std::vector<Terms>{})) {
    terms.inherited = true;
    terms.lease = kInheritedLease;
    Add(std::move(terms), std::nullopt).IgnoreError();
  }
  accounting_.OnRightsChange([this] {
    const std::lock_guard lock(mutex_);
    jobs_changed_ = true;
    changed_.notify_all();
  });
  thread_ = std::thread(&Desk::Watch, this);
  pthread_setname_np(thread_.native_handle(), "desk");
}

void Desk::Stop() {
  if (!thread_.joinable()) return;
  accounting_.OnRightsChange(nullptr);
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
  for (const auto& grant : All()) End(*grant, v1::ENDING_DAEMON_STOPPED);
}

void Desk::Reload(SessionSettings settings) {
  const std::lock_guard lock(settings_mutex_);
  settings_ = std::move(settings);
}

SessionSettings Desk::settings() const {
  const std::lock_guard lock(settings_mutex_);
  return settings_;
}

absl::StatusOr<Scope> Desk::Resolve(const Caller& caller, const Wish& wish,
                                    const Machine& machine) {
  for (const Instant deadline = sampler_.Now() + kTimeToNoticeJob;;) {
    auto scope = rooflined::Resolve(caller, wish, machine, *accounting_.listed_runs());
    if (!absl::IsPermissionDenied(scope.status()) || sampler_.Now() >= deadline) return scope;
    std::this_thread::sleep_for(10ms);
  }
}

absl::Status Desk::CheckRights(const Caller& caller, const Scope& scope) {
  return rooflined::CheckRights(caller, scope, *accounting_.listed_runs());
}

absl::StatusOr<std::shared_ptr<Grant>> Desk::Add(Terms terms, std::optional<Order> order) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return StoppingError();
  const auto is_asked_for = [](const Terms& each) { return each.lease && !each.inherited; };
  const uid_t uid = terms.caller.uid;
  const std::size_t own = std::ranges::count_if(grants_, [&](const auto& entry) {
    return entry.second->terms().caller.uid == uid && is_asked_for(entry.second->terms());
  });
  if (is_asked_for(terms) && uid != 0 && own >= limits::kGrantsPerUser) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "uid ", uid, " has ", own, " sessions and loans, which is the limit; end one of them"));
  }
  if (is_asked_for(terms) && grants_.size() >= limits::kGrants) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the node has ", limits::kGrants, " sessions and loans, which is the limit; try later"));
  }
  const std::uint64_t id = ++last_id_;
  auto session =
      order ? std::make_shared<Session>(sampler_, MeasurementId{id}, *std::move(order)) : nullptr;
  // The rights may have run out since they were checked.
  jobs_changed_ = true;
  changed_.notify_all();
  return grants_[id] =
             std::make_shared<Grant>(id, std::move(terms), std::move(session), sampler_.Now());
}

absl::StatusOr<std::shared_ptr<Grant>> Desk::Open(Terms terms, Order order, Turn turn) {
  auto grant = Add(std::move(terms), std::move(order));
  if (!grant.ok()) return grant;
  absl::Status opened = (*grant)->session()->Open(std::move(turn));
  if (opened.ok()) return grant;
  Forget(**grant);
  return opened;
}

absl::StatusOr<std::shared_ptr<Grant>> Desk::Lend(Terms terms) {
  Grants replaced = InForce();
  std::erase_if(replaced, [&](const auto& each) {
    const Terms& old = each->terms();
    return !old.inherited || old.caller.uid != terms.caller.uid ||
           old.scope.cpus != terms.scope.cpus;
  });
  if (!replaced.empty()) terms.start = replaced.front()->terms().start;
  auto grant = Add(std::move(terms), std::nullopt);
  if (!grant.ok()) return grant;
  if (!replaced.empty()) Forget(*replaced.front());
  ApplyLoans();
  const Terms& lent = (*grant)->terms();
  Log(LogLevel::kDebug, absl::StrCat("lent the counters of CPU ", FormatCpuList(lent.scope.cpus),
                                     " to uid ", lent.caller.uid));
  return grant;
}

void Desk::End(Grant& grant, v1::Ending ending) {
  grant.End(ending, sampler_.Now(),
            [&] { grant.session() != nullptr ? grant.session()->Close() : ApplyLoans(); });
}

void Desk::Forget(const Grant& grant) {
  const std::lock_guard lock(mutex_);
  grants_.erase(grant.id());
}

Desk::Grants Desk::All() {
  const std::lock_guard lock(mutex_);
  Grants all;
  for (const auto& [id, grant] : grants_) all.push_back(grant);
  return all;
}

Desk::Grants Desk::InForce() {
  Grants grants = All();
  std::erase_if(grants, [](const auto& grant) { return !grant->in_force(); });
  return grants;
}

std::shared_ptr<Grant> Desk::FindInForce(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = grants_.find(id);
  return found != grants_.end() && found->second->in_force() ? found->second : nullptr;
}

Lent Desk::lent() {
  Lent lent;
  for (const auto& grant : InForce()) {
    if (!IsLoan(grant)) continue;
    const Scope& scope = grant->terms().scope;
    lent.cpus.insert(scope.cpus.begin(), scope.cpus.end());
    lent.sockets.insert(scope.sockets.begin(), scope.sockets.end());
  }
  return lent;
}

void Desk::ApplyLoans() {
  const std::lock_guard lending(lending_);
  std::vector<Terms> loans;
  for (const auto& grant : InForce()) {
    if (IsLoan(grant)) loans.push_back(grant->terms());
  }
  Lent now_lent = lent();
  if (const std::lock_guard lock(mutex_); stopping_) return;
  if (const absl::Status saved = loan_file_.Save(loans); !saved.ok()) {
    Log(LogLevel::kWarning, absl::StrCat("loans would not survive a restart: ", saved.message()));
  }
  sampler_.Lend(std::move(now_lent));
}

void Desk::Watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const bool jobs_changed = std::exchange(jobs_changed_, false);
    lock.unlock();
    if (jobs_changed) LendByConstraint(*accounting_.listed_runs());
    EndWhatIsDue();
    lock.lock();
    const auto woken = [&] { return jobs_changed_ || stopping_; };
    grants_.empty() ? changed_.wait(lock, woken) : void(changed_.wait_for(lock, kRound, woken));
  }
}

void Desk::EndWhatIsDue() {
  for (const auto& grant : All()) {
    const Terms& terms = grant->terms();
    grant->CancelIfStalled(sampler_.Now());
    if (grant->HasExpired(sampler_.Now())) {
      End(*grant, v1::ENDING_LEASE_EXPIRED);
      if (terms.inherited) Forget(*grant);
    } else if (terms.lease && !terms.inherited && grant->in_force() &&
               !CheckRights(terms.caller, terms.scope).ok()) {
      End(*grant, v1::ENDING_CPUS_LOST);
    }
  }
}

void Desk::LendByConstraint(const std::vector<ListedRun>& runs) {
  std::vector<Terms> wanted;
  for (const ListedRun& run : runs) {
    std::string constraint = FindConstraint(run.constraints, settings().loan_constraints);
    if (constraint.empty() || run.own_cpus.empty() || !run.uid) continue;
    Scope scope{.cpus = run.own_cpus, .job_id = run.job_id};
    if (run.has_whole_node) scope = Widen(std::move(scope), *sampler_.Latest()->machine);
    wanted.push_back({.caller = {*run.uid},
                      .scope = std::move(scope),
                      .start = absl::Now(),
                      .constraint = std::move(constraint)});
  }
  Grants over;
  for (const auto& grant : InForce()) {
    const auto is_this = [&](const Terms& terms) { return terms.scope == grant->terms().scope; };
    if (!grant->terms().lease && std::erase_if(wanted, is_this) == 0) over.push_back(grant);
  }
  // New loans come first, so that counters that stay lent are not touched in between.
  for (Terms& terms : wanted) Lend(std::move(terms)).IgnoreError();
  for (const auto& grant : over) {
    End(*grant, v1::ENDING_CPUS_LOST);
    Forget(*grant);
  }
}

}  // namespace rooflined
