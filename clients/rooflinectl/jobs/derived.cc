#include "clients/rooflinectl/jobs/derived.h"

#include <absl/strings/str_cat.h>

#include "clients/rooflinectl/cluster/hostlist.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/output.h"

namespace rooflined::ctl {

std::optional<double> RateOf(const v1::Figure& figure) {
  if (!figure.has_value() || figure.value() < 0 || figure.counted_seconds() <= 0)
    return std::nullopt;
  return figure.value() / figure.counted_seconds();
}

v1::Figure RateFigure(const v1::Figure& total) {
  v1::Figure figure;
  figure.set_reason(total.reason());
  if (const std::optional<double> rate = RateOf(total)) {
    figure.set_value(*rate);
    figure.set_coverage(total.coverage());
    figure.set_method(total.method());
  }
  return figure;
}

v1::Figure TrafficOf(const v1::JobRecord& job) {
  if (job.has_memory_combined_bytes()) return job.memory_combined_bytes();
  // Reads and writes are one source, so all but their numbers is the same.
  v1::Figure both = job.memory_read_bytes();
  const v1::Figure& writes = job.memory_write_bytes();
  if (both.has_value()) both.set_value(both.value() + writes.value());
  if (both.has_upper_bound()) both.set_upper_bound(both.upper_bound() + writes.upper_bound());
  return both;
}

std::uint32_t NodeCountOf(const v1::JobRecord& job) {
  if (job.details().node_count() > 0) return job.details().node_count();
  const auto nodes = ExpandHostlist(job.details().node_list());
  return nodes.ok() ? static_cast<std::uint32_t>(nodes->size()) : 1;
}

const std::string& NodeNameOf(const v1::JobRecord& job) {
  return job.details().node_name().empty() ? job.hostname() : job.details().node_name();
}

std::string ArrayTaskOf(const v1::JobRecord& job) {
  const v1::JobDetails& details = job.details();
  if (details.array_job_id().empty() || !details.has_array_task_id()) return "";
  return absl::StrCat(details.array_job_id(), "_", details.array_task_id());
}

std::string OwnerOf(const v1::JobRecord& job) {
  if (!job.details().user().empty()) return Printable(job.details().user());
  return job.has_uid() ? absl::StrCat(job.uid()) : "";
}

std::string StateOf(const v1::JobRecord& job) {
  return EnumWord(v1::JobState_Name(job.state()), "JOB_STATE_");
}

}  // namespace rooflined::ctl
