#include "clients/rooflinectl/jobs/queries.h"

#include <cerrno>
#include <fstream>
#include <iostream>

#include "clients/rooflinectl/compare/comparison.h"
#include "clients/rooflinectl/compare/table.h"
#include "clients/rooflinectl/jobs/list.h"
#include "clients/rooflinectl/jobs/report.h"
#include "clients/rooflinectl/json.h"
#include "clients/rooflinectl/pages/pages.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

absl::Status WritePage(const std::string& path, const std::string& html) {
  std::ofstream file(path);
  if (file << html << std::flush) return absl::OkStatus();
  return WithRemedy(SystemError(errno, "cannot write " + path), "give --html another file");
}

absl::StatusOr<Contender> FindContender(const CommonOptions& common, const SourceOptions& source,
                                        const std::string& word) {
  const auto id = ParseAnyJobId(word);
  if (!id.ok()) return ReadContender(word);
  v1::GetJobRequest request;
  request.set_job_id(*id);
  request.set_without_timeline(true);
  const auto job = FindJob(common, source, request);
  if (!job.ok()) return job.status();
  return ContenderOf("job " + *id, *job);
}

}  // namespace

absl::StatusOr<int> RunJob(const CommonOptions& common, const JobOptions& options) {
  v1::GetJobRequest request = options.request;
  request.set_without_timeline(!common.json && !options.html_file);
  const auto job = FindJob(common, options.source, request);
  if (!job.ok()) return job.status();
  if (options.html_file) ROOFLINED_RETURN_IF_ERROR(WritePage(*options.html_file, JobPage(*job)));
  std::cout << (common.json ? ToJson(*job) : FormatJob(*job));
  return 0;
}

absl::StatusOr<int> RunJobs(const CommonOptions& common, const JobsOptions& options) {
  const std::uint32_t limit =
      options.all ? UINT32_MAX : options.limit.value_or(common.json || options.csv ? 500 : 50);
  v1::ListJobsRequest request = options.request;
  request.set_page_size(limit);
  const auto list = FindJobs(common, options.source, request);
  if (!list.ok()) return list.status();

  std::cout << (common.json   ? ToJson(*list)
                : options.csv ? FormatJobCsv(*list)
                              : FormatJobList(*list));
  if (!list->next_page_token().empty()) {
    std::cerr << "rooflinectl: these are the latest " << limit
              << "; --limit N or --all gives more\n";
  }
  if (!list->warning().empty())
    return absl::UnavailableError("the list is incomplete: " + list->warning());
  return 0;
}

absl::StatusOr<int> RunCompare(const CommonOptions& common, const CompareOptions& options) {
  std::vector<Contender> contenders;
  for (const std::string& word : options.runs) {
    auto contender = FindContender(common, options.source, word);
    if (!contender.ok()) return contender.status();
    contenders.push_back(*std::move(contender));
  }
  const v1::CompareReport report = Compare(contenders);
  if (options.html_file)
    ROOFLINED_RETURN_IF_ERROR(WritePage(*options.html_file, ComparisonPage(report)));
  std::cout << (common.json ? ToJson(report) : FormatComparison(report));
  return 0;
}

}  // namespace rooflined::ctl
