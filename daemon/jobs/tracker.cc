#include "daemon/jobs/tracker.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace rooflined {
namespace {

using namespace std::chrono_literals;

// A crash loses this much, and the time that a sweep and a commit take.
constexpr Duration kCheckpointInterval = 20s;
constexpr Duration kOldestSweep = 6s;

}  // namespace

Tracker::Tracker(JobStore& store, std::string hostname, std::string boot_id)
    : store_(store), node_{.hostname = std::move(hostname), .boot_id = std::move(boot_id)} {}

void Tracker::Look(std::optional<std::vector<JobCgroup>> cgroups, const Moment& now) {
  std::optional<Instant> blind_since;
  if (!last_look_) {
    blind_since = Instant::min();
  } else if (now.time - *last_look_ > kLease) {
    blind_since = last_look_;
    for (auto& [key, run] : runs_) run.Blind(*last_look_);
  }
  last_look_ = now.time;

  const std::vector<StoredRun> resumed = store_.TakeOpenRuns();
  for (const StoredRun& stored : resumed) Resume(stored, now);
  if (cgroups) cgroups_.swap(*cgroups);
  if (cgroups || blind_since || !resumed.empty()) Match(now, blind_since);
  for (auto& [key, run] : runs_) run.CloseIfVanished(now);
}

void Tracker::Resume(const StoredRun& stored, const Moment& now) {
  const auto [entry, is_new] = runs_.try_emplace(stored.key, stored, now, node_.boot_id);
  // A store that was opened again gives back our own runs too.
  if (!is_new) return;
  Run& run = entry->second;
  // These began while the store could not be read, and so were numbered from 1.
  for (auto& [key, other] : runs_) {
    if (!other.is_stored_one() && other.record().job_id() == run.record().job_id()) {
      other.Succeed(run);
    }
  }
}

void Tracker::Match(const Moment& now, std::optional<Instant> blind_since) {
  // The later run wins a folder that two have.
  std::map<std::uint64_t, Run*> by_folder;
  for (auto& [key, run] : runs_) {
    if (!run.in_cgroup()) continue;
    for (const std::uint64_t id : run.folder_ids()) by_folder[id] = &run;
  }
  const auto since = [&](const JobCgroup& cgroup) {
    return blind_since ? std::max(*blind_since, cgroup.created) : now.time;
  };
  std::set<const Run*> seen;
  std::vector<const JobCgroup*> strangers;
  for (const JobCgroup& cgroup : cgroups_) {
    const auto known =
        std::ranges::find_if(cgroup.folder_ids, [&](auto id) { return by_folder.contains(id); });
    if (known == cgroup.folder_ids.end()) {
      strangers.push_back(&cgroup);
      continue;
    }
    Run& run = *by_folder[*known];
    seen.insert(&run);
    // What outlives its Epilog is no longer the job.
    if (run.finished()) continue;
    if (cgroup.job_id != cgroup.sluid) Name(run, cgroup.job_id, now);
    run.See(cgroup, since(cgroup), now);
  }
  for (auto& [key, run] : runs_) {
    if (!seen.contains(&run)) run.Miss(now);
  }
  for (const JobCgroup* cgroup : strangers) Admit(*cgroup, since(*cgroup), now);
}

void Tracker::Admit(const JobCgroup& cgroup, Instant since, const Moment& now) {
  Run* run = Latest(cgroup.job_id, cgroup.sluid, now);
  if (run != nullptr && run->finished() && run->in_cgroup() && run->Was(cgroup)) return;
  if (run == nullptr || (run->in_cgroup() && !run->finished()) || !run->CanGoOnIn(cgroup)) {
    if (run != nullptr && !run->in_cgroup()) run->Replace(cgroup.uid, now);
    run = &Open(cgroup.job_id, since, now);
  }
  run->See(cgroup, since, now);
}

RunKey Tracker::Begin(const Hook& prolog, const Moment& now) {
  Run* run = Latest(prolog.job_id, prolog.details.sluid(), now);
  if (run == nullptr || !run->IsBegunBy(prolog)) {
    if (run != nullptr) run->Replace(prolog.uid, now);
    run = &Open(prolog.job_id, now.time, now);
  }
  Name(*run, prolog.job_id, now);
  run->Begin(prolog);
  Match(now);
  return run->key();
}

RunKey Tracker::End(const Hook& epilog, const Moment& now) {
  Run* run = Latest(epilog.job_id, epilog.details.sluid(), now);
  if (run == nullptr || !run->IsEndedBy(epilog, now)) run = &Open(epilog.job_id, now.time, now);
  Name(*run, epilog.job_id, now);
  run->End(epilog, now);
  return run->key();
}

// One that is only in the store comes back into memory.
Run* Tracker::Latest(const std::string& job_id, const std::string& sluid, const Moment& now) {
  Run* latest = nullptr;
  for (auto& [key, run] : std::views::reverse(runs_)) {
    if (!sluid.empty() && run.record().details().sluid() == sluid) return &run;
    if (run.record().job_id() != job_id) continue;
    if (latest == nullptr || run.record().run() > latest->record().run()) latest = &run;
  }
  if (latest != nullptr && !latest->finished()) return latest;
  std::optional<StoredRun> stored = sluid.empty() ? std::nullopt : store_.Recall(sluid);
  if (stored && !stored->open) latest = nullptr;
  if (!stored) stored = store_.Recall(job_id);
  if (!stored || stored->open ||
      (latest != nullptr && latest->record().run() >= stored->record.run()))
    return latest;
  return &runs_.try_emplace(stored->key, *stored, now, node_.boot_id).first->second;
}

Run& Tracker::Open(const std::string& job_id, Instant start, const Moment& now) {
  RunKey key = absl::ToUnixNanos(now.WallAt(start));
  while (runs_.contains(key)) ++key;
  Run& run = runs_.try_emplace(key, key, start, now, node_.boot_id).first->second;
  Name(run, job_id, now);
  return run;
}

void Tracker::Name(Run& run, const std::string& job_id, const Moment& now) {
  if (run.record().job_id() == job_id) return;
  const Run* before = Latest(job_id, "", now);
  run.Name(job_id, before != nullptr ? before->record().run() + 1 : 1);
}

std::optional<Holdings> Tracker::TakeHoldings() {
  bool changed = false;
  std::size_t count = 0;
  for (auto& [key, run] : runs_) {
    changed = run.PostHolding(revision_ + 1) || changed;
    count += run.holding() ? 1 : 0;
  }
  if (std::exchange(holdings_, count) == count && !changed) return std::nullopt;
  Holdings holdings{.revision = ++revision_};
  for (const auto& [key, run] : runs_) {
    if (run.holding()) holdings.owners.push_back(*run.holding());
  }
  return holdings;
}

void Tracker::Account(const Snapshot& snapshot, const Accounts& accounts, const Moment& now) {
  if (std::exchange(sweep_, snapshot.sequence) != snapshot.sequence) {
    node_.Learn(snapshot);
    sweep_time_ = snapshot.time;
    for (auto& [key, run] : runs_) run.MarkSweep(snapshot, node_);
  }
  for (auto& [key, run] : runs_) {
    run.TakeUsage(accounts);
    if (run.unsaved() && !run.in_handover()) Save(run, now);
  }
  if (!checkpointed_ || (now.time - *checkpointed_ >= kCheckpointInterval && !WantsSweep(now))) {
    Checkpoint(now);
  }
  std::erase_if(runs_, [&](const auto& entry) {
    const Run& run = entry.second;
    return run.settled() && !run.unsaved() && !run.in_cgroup() &&
           now.time - run.closed() >= kLinger;
  });
}

bool Tracker::WantsSweep(const Moment& now) const {
  return holdings_ > 0 && checkpointed_ && now.time - *checkpointed_ >= kCheckpointInterval &&
         now.time - sweep_time_ > kOldestSweep;
}

void Tracker::Checkpoint(const Moment& now) {
  checkpointed_ = std::max(sweep_time_, now.time - kOldestSweep);
  for (auto& [key, run] : runs_) {
    if (run.unsaved() || !run.finished()) Save(run, now);
  }
}

void Tracker::Save(Run& run, const Moment& now) {
  run.Refresh(node_, now);
  store_.Put(run.Save(now));
}

std::vector<const Run*> Tracker::Find(const RunFilter& filter, const Moment& now) {
  std::vector<const Run*> found;
  for (auto& [key, run] : runs_) {
    if (!filter.Matches(key, run.record())) continue;
    run.Refresh(node_, now);
    found.push_back(&run);
  }
  return found;
}

}  // namespace rooflined
