#include "clients/rooflinectl/cluster/roll_call.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>

#include "clients/rooflinectl/cluster/hostlist.h"
#include "clients/rooflinectl/jobs/derived.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

// For clocks that differ, and Epilogs that come late.
constexpr absl::Duration kSlack = absl::Seconds(60);

bool IsEarlierRun(const v1::JobRecord& record, const v1::JobRecord& latest) {
  const v1::JobDetails& a = record.details();
  const v1::JobDetails& b = latest.details();
  // Without an Epilog, a record ends with the node's last step, which may be long before the job.
  const bool over =
      record.ending() == v1::JOB_ENDING_EPILOG || record.ending() == v1::JOB_ENDING_REPLACED;
  return (!a.sluid().empty() && !b.sluid().empty() && a.sluid() != b.sluid()) ||
         (a.has_restart_count() && b.has_restart_count() &&
          a.restart_count() != b.restart_count()) ||
         (over && FromTimestamp(record.end_time()) + kSlack < FromTimestamp(latest.start_time()));
}

// Slurm's list of the job's nodes. Empty unless the nodes that answered go by its names.
std::vector<std::string> MembersOf(const v1::JobRecord& job) {
  std::string hostlist;
  for (const v1::JobRecord& node : job.nodes()) {
    if (hostlist.empty()) hostlist = node.details().node_list();
  }
  auto members = NodesOf(hostlist).value_or(std::vector<std::string>{});
  const std::set<std::string> known(members.begin(), members.end());
  for (const v1::JobRecord& node : job.nodes()) {
    if (!known.contains(NodeNameOf(node))) return {};
  }
  return members;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> NodesOf(const std::string& hostlist) {
  auto nodes = ExpandHostlist(hostlist);
  std::set<std::string> seen;
  if (nodes.ok()) {
    std::erase_if(*nodes, [&](const std::string& node) {
      return !seen.insert(absl::AsciiStrToLower(node)).second;
    });
  }
  return nodes;
}

void RejectOtherRuns(std::vector<Answer>& answers, std::optional<uid_t> owner) {
  const auto is_of = [](const v1::JobRecord& record, std::optional<uid_t> uid) {
    return !uid || !record.has_uid() || record.uid() == uid;
  };
  const v1::JobRecord* latest = nullptr;
  for (const Answer& answer : answers) {
    if (!answer.record.ok() || !is_of(*answer.record, owner)) continue;
    if (!latest || FromTimestamp(answer.record->start_time()) > FromTimestamp(latest->start_time()))
      latest = &*answer.record;
  }
  if (latest && latest->has_uid()) owner = latest->uid();
  for (Answer& answer : answers) {
    if (!answer.record.ok() || &*answer.record == latest) continue;
    if (!latest || !is_of(*answer.record, owner) || IsEarlierRun(*answer.record, *latest))
      answer.record = absl::NotFoundError("its record is of an earlier run, or job, with this id");
  }
}

v1::JobRecord TakeRollCall(const std::string& job_id, std::vector<Answer> answers) {
  v1::JobRecord job;
  job.set_job_id(job_id);
  std::vector<std::string> failed;
  std::map<std::string, std::string> reasons;
  std::set<std::string> answered;
  std::set<std::pair<std::string, absl::Time>> runs;
  std::uint32_t node_count = 0;
  for (Answer& answer : answers) {
    if (!answer.record.ok()) {
      failed.push_back(answer.node);
      reasons[answer.node] = std::string(answer.record.status().message());
      continue;
    }
    v1::JobDetails& details = *answer.record->mutable_details();
    if (details.node_name().empty()) details.set_node_name(answer.node);
    // One node may have been asked for by its short name and its long one.
    if (!runs.emplace(answer.record->hostname(), FromTimestamp(answer.record->start_time())).second)
      continue;
    answered.insert(details.node_name());
    node_count = std::max(node_count, details.node_count());
    *job.add_nodes() = *std::move(answer.record);
  }

  const std::vector<std::string> members = MembersOf(job);
  for (const std::string& node : members.empty() ? failed : members) {
    if (answered.contains(node)) continue;
    v1::MissingNode& missing = *job.add_missing_nodes();
    missing.set_node(node);
    missing.set_reason(reasons.contains(node) ? reasons[node] : "it was not asked by this name");
  }
  node_count = std::max<std::uint32_t>(node_count, job.nodes_size() + job.missing_nodes_size());
  job.mutable_details()->set_node_count(node_count);
  job.set_partial(std::cmp_less(job.nodes_size(), node_count));
  return job;
}

std::vector<std::string> DescribeMissing(const v1::JobRecord& job) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const v1::MissingNode& missing : job.missing_nodes())
    by_reason[missing.reason()].push_back(missing.node());
  std::vector<std::string> lines;
  lines.reserve(by_reason.size());
  for (const auto& [reason, nodes] : by_reason)
    lines.push_back(FormatHostlist(nodes) + ": " + reason);
  return lines;
}

}  // namespace rooflined::ctl
