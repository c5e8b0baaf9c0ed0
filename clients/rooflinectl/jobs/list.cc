#include "clients/rooflinectl/jobs/list.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/table.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

Row RowOf(const v1::JobRecord& job) {
  const std::string id = Printable(ArrayTaskOf(job).empty() ? job.job_id() : ArrayTaskOf(job));
  return {job.run() > 1 ? absl::StrCat(id, " (", job.run(), ")") : id,
          OwnerOf(job),
          job.partial() ? "partial" : StateOf(job),
          absl::FormatTime("%b %d %H:%M", FromTimestamp(job.start_time()), absl::LocalTimeZone()),
          job.has_elapsed_seconds() ? Elapsed(job.elapsed_seconds()) : "-",
          job.cores() > 0 ? absl::StrCat(job.cores()) : "-",
          Cell(RateFigure(job.flops()), 1e-9),
          Cell(RateFigure(TrafficOf(job)), 1e-9)};
}

}  // namespace

std::string FormatJobList(const v1::ListJobsResponse& list) {
  if (list.jobs().empty()) return "No jobs.\n";
  std::vector<Row> rows{
      {"Job (run)", "User", "State", "Started", "Elapsed", "Cores", "GFLOP/s ", "GB/s "}};
  std::string marks;
  for (const v1::JobRecord& job : list.jobs()) {
    rows.push_back(RowOf(job));
    absl::StrAppend(&marks, rows.back().end()[-2], rows.back().back());
  }
  std::string notes;
  if (absl::StrContains(marks, '~')) notes += "~ estimated or scaled  ";
  if (absl::StrContains(marks, '*')) notes += "* partly covered  ";
  if (absl::StrContains(marks, '-')) notes += "- no value  ";
  return absl::StrCat(
      std::ranges::any_of(list.jobs(), &v1::JobRecord::simulated) ? kSimulatedNotice : "",
      FormatTable(rows, 4), notes.empty() ? "" : "\n" + notes + "('job ID' says why)\n");
}

}  // namespace rooflined::ctl
