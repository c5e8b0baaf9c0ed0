#include "daemon/jobs/accounting.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "daemon/host/log.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

// Far longer than a hook waits. It only keeps a stuck disk or sweep from holding threads for ever.
constexpr Duration kLongestWait = 10s;

}  // namespace

Accounting::Accounting(Sampler& sampler, const Places& places, const JobSettings& settings,
                       std::string boot_id)
    : sampler_(sampler),
      store_(places.state_dir, {.age = settings.retention_age, .bytes = settings.retention_bytes}),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      watcher_(places.kernel, settings.node_name),
      tracker_(store_, Hostname(), std::move(boot_id)),
      listed_runs_(std::make_shared<const std::vector<ListedRun>>()),
      cgroup_health_(watcher_.health()) {
  sampler_.OnAccounts([this] { eventfd_write(wake_.get(), 1); });
  thread_ = std::thread(&Accounting::Follow, this);
  pthread_setname_np(thread_.native_handle(), "jobs");
}

void Accounting::Stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    if (accounts_) {
      tracker_.Account(*sampler_.Latest(), *sampler_.accounts(), Now());
      tracker_.Checkpoint(Now());
    }
    stopped_ = true;
  }
  accounted_.notify_all();
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

Moment Accounting::Now() const { return {sampler_.Now(), absl::Now()}; }

void Accounting::Follow() {
  std::unique_lock lock(mutex_);
  while (Look()) {
    Conclude();
    const auto timeout = std::min(watcher_.patience(), Tracker::kLease / 4);
    lock.unlock();
    std::array<pollfd, 2> watched{{{wake_.get(), POLLIN}, {watcher_.fd(), POLLIN}}};
    poll(watched.data(), watched.size(), static_cast<int>(timeout / 1ms));
    eventfd_t ignored = 0;
    eventfd_read(wake_.get(), &ignored);
    lock.lock();
  }
}

bool Accounting::Look() {
  if (stopped_ || !sampler_.Latest()) return false;
  const Moment now = Now();
  const bool was_unconfined = watcher_.health().unconfined;
  tracker_.Look(watcher_.Refresh(now.time), now);
  if (watcher_.health().unconfined && !was_unconfined) {
    Log(LogLevel::kWarning,
        "a job has no cpuset, so it gets upper bounds only; see 'rooflinectl doctor'");
  }
  leased_until_ = now.time + Tracker::kLease;
  return true;
}

void Accounting::Conclude() {
  if (auto holdings = tracker_.TakeHoldings()) sampler_.Assign(*std::move(holdings));
  sampler_.RenewLease(leased_until_);

  const auto snapshot = sampler_.Latest();
  const auto before = std::exchange(accounts_, sampler_.accounts());
  const Moment now = Now();
  tracker_.Account(*snapshot, *accounts_, now);
  if (tracker_.WantsSweep(now)) sampler_.AskForSweep();
  if (accounts_ != before) accounted_.notify_all();

  auto listed = std::make_shared<const std::vector<ListedRun>>(
      ListRuns(tracker_, *accounts_->positions, now.time));
  const std::lock_guard lock(view_mutex_);
  const bool same = GiveSameRights(*listed, *listed_runs_);
  listed_runs_ = std::move(listed);
  if (!same && rights_listener_) rights_listener_();
  cgroup_health_ = watcher_.health();
}

absl::StatusOr<std::uint32_t> Accounting::Begin(const Hook& prolog) {
  const std::lock_guard lock(mutex_);
  if (!Look()) return StoppingError();
  const RunKey key = tracker_.Begin(prolog, Now());
  Conclude();
  return tracker_.runs().at(key).record().run();
}

absl::StatusOr<v1::JobRecord> Accounting::End(const Hook& epilog) {
  std::unique_lock lock(mutex_);
  if (!Look()) return StoppingError();
  const RunKey key = tracker_.End(epilog, Now());
  v1::JobRecord record = tracker_.runs().at(key).record();
  Conclude();
  // A run leaves memory only once it is saved.
  const auto saved = [&] {
    const auto run = tracker_.runs().find(key);
    if (run != tracker_.runs().end()) record = run->second.record();
    return run == tracker_.runs().end() || !run->second.unsaved();
  };
  if (!accounted_.wait_for(lock, kLongestWait, saved)) {
    return absl::UnavailableError(
        "the job's CPUs could not be read in time; see 'rooflinectl doctor'");
  }
  lock.unlock();
  if (absl::Status stored = store_.Flush(kLongestWait); !stored.ok()) {
    return absl::UnavailableError(
        absl::StrCat("the record is only in memory so far: ", stored.message()));
  }
  return record;
}

std::unique_lock<std::mutex> Accounting::LockForQuery() {
  const std::lock_guard turn(turnstile_);
  return std::unique_lock(mutex_);
}

const Run* Accounting::LatestInMemory(const RunFilter& filter) {
  if (!accounts_) return nullptr;
  const std::vector<const Run*> runs = tracker_.Find(filter, Now());
  const auto latest =
      std::ranges::max_element(runs, {}, [](const Run* run) { return run->record().run(); });
  return latest != runs.end() ? *latest : nullptr;
}

absl::StatusOr<v1::JobRecord> Accounting::Get(const RunFilter& filter, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const Instant asked = sampler_.Now();
  const auto is_behind = [&](const Run& run) {
    return run.in_handover() || !run.usage()->settled() ||
           (run.running() && run.usage()->through < asked);
  };

  std::unique_lock lock = LockForQuery();
  const Run* run = LatestInMemory(filter);
  for (bool late = false; run != nullptr && is_behind(*run) && !late && !stopped_;) {
    sampler_.AskForSweep();
    late = accounted_.wait_until(lock, deadline) == std::cv_status::timeout;
    run = LatestInMemory(filter);
  }
  std::optional<v1::JobRecord> live;
  if (run != nullptr && !(run->settled() && !run->unsaved())) {
    live = run->record();
    *live->mutable_timeline() = run->timeline();
  }
  lock.unlock();
  if (live && live->state() != v1::JOB_STATE_FINISHED) return *std::move(live);

  absl::Status complete;
  std::optional<StoredRun> stored = store_.Latest(filter, complete);
  if (live && (!stored || stored->record.run() <= live->run())) return *std::move(live);
  if (!stored) return complete.ok() ? absl::NotFoundError("") : complete;
  if (!stored->record.mutable_timeline()->ParseFromString(stored->timeline.value_or(""))) {
    stored->record.clear_timeline();
  }
  return std::move(stored->record);
}

std::map<RunKey, v1::JobRecord> Accounting::List(const RunFilter& filter, std::size_t limit,
                                                 absl::Status& complete) {
  std::map<RunKey, v1::JobRecord> records;
  if (const std::unique_lock lock = LockForQuery(); accounts_) {
    for (const Run* run : tracker_.Find(filter, Now())) {
      if (!run->settled() || run->unsaved()) records[run->key()] = run->record();
    }
  }
  records.merge(store_.List(filter, limit, complete));
  return records;
}

std::shared_ptr<const std::vector<ListedRun>> Accounting::listed_runs() {
  const std::lock_guard lock(view_mutex_);
  return listed_runs_;
}

void Accounting::OnRightsChange(std::function<void()> listener) {
  const std::lock_guard lock(view_mutex_);
  rights_listener_ = std::move(listener);
}

CgroupHealth Accounting::cgroup_health() {
  const std::lock_guard lock(view_mutex_);
  return cgroup_health_;
}

}  // namespace rooflined
