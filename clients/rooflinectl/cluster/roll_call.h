#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "clients/rooflinectl/cluster/answer.h"

// Which of the nodes' answers make up a job, and which nodes are missing from it.
namespace rooflined::ctl {

// Those of a hostlist, each once.
absl::StatusOr<std::vector<std::string>> NodesOf(const std::string& hostlist);

// Ids are reused and jobs requeued, so a node's latest record may be of an earlier run. Such an
// answer becomes kNotFound. Without `owner`, the job's is that of the record that began last.
void RejectOtherRuns(std::vector<Answer>& answers, std::optional<uid_t> owner = std::nullopt);

// A record with only its id, nodes, missing nodes, and whether it is partial.
v1::JobRecord TakeRollCall(const std::string& job_id, std::vector<Answer> answers);

// Such as "n[3-4]: it did not answer in time", one for each reason.
std::vector<std::string> DescribeMissing(const v1::JobRecord& job);

}  // namespace rooflined::ctl
