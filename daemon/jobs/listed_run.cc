#include "daemon/jobs/listed_run.h"

#include <algorithm>

#include "daemon/jobs/tracker.h"

namespace rooflined {

std::vector<ListedRun> ListRuns(const Tracker& tracker, const Positions& positions, Instant now) {
  std::vector<ListedRun> listed;
  listed.reserve(tracker.runs().size());
  for (const auto& [key, run] : tracker.runs()) {
    // A run that was only fetched from the store has nothing new to show.
    if (run.finished() &&
        (run.usage() == run.inherited() || now - run.closed() >= Tracker::kLinger))
      continue;
    const v1::JobRecord& record = run.record();
    listed.push_back({.tag = run.tag(),
                      .job_id = record.job_id(),
                      .run = record.run(),
                      .uid = record.has_uid() ? std::optional(record.uid()) : std::nullopt,
                      .user = record.details().user(),
                      .account = record.details().account(),
                      .constraints = record.details().constraints(),
                      .cores = record.cores(),
                      .usage = run.usage(),
                      .inherited = run.inherited()});
    const auto position = positions.owners.find(run.tag());
    if (run.running() && position != positions.owners.end() &&
        position->second.standing == Position::Standing::kOwns) {
      listed.back().own_cpus = position->second.cpus;
      listed.back().has_whole_node = positions.sole == run.tag();
    }
  }
  return listed;
}

bool GiveSameRights(const std::vector<ListedRun>& a, const std::vector<ListedRun>& b) {
  const auto rights = [](const ListedRun& run) {
    return std::tie(run.job_id, run.uid, run.constraints, run.own_cpus, run.has_whole_node);
  };
  return std::ranges::equal(a, b, {}, rights, rights);
}

}  // namespace rooflined
