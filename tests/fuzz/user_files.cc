// Fuzzes the readers of the configuration, of values in flags and headers, and of stored records.

#include <filesystem>

#include "clients/lib/analysis/assessment.h"
#include "clients/lib/archive/entries.h"
#include "clients/lib/html/pages.h"
#include "clients/lib/render/comparison_input.h"
#include "clients/lib/render/job_text.h"
#include "common/base/file_descriptor.h"
#include "common/base/values.h"
#include "common/config/config.h"
#include "common/model/json.h"
#include "daemon/gateway/gzip.h"
#include "tests/fuzz/fuzz.h"

namespace rooflined::test {

void FuzzConfig(absl::string_view text) {
  static const std::string kPath = std::filesystem::temp_directory_path() / "config.toml";
  Require(ReplaceWholeFile(kPath, text, 0600).ok(), "a file");
  Config config;
  if (ReadConfigFile(kPath, config).ok()) CheckConsistency(config).IgnoreError();
}

void FuzzValues(absl::string_view text) {
  AcceptsGzip(text);
  ParsePastTime(text, absl::UnixEpoch(), absl::UTCTimeZone()).IgnoreError();
  const Duration least = std::chrono::seconds(1);
  const auto duration = ParseDuration(text, least, 60 * least);
  Require(!duration.ok() || (*duration >= least && *duration <= 60 * least), "the limits");
}

// The bytes are a job's record, as another node may send it or as the archive may hold it.
void FuzzRecord(absl::string_view bytes) {
  v1::JobRecord job;
  if (!job.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  ctl::ParseComparisonInput(ToJson(job), "file").IgnoreError();
  ctl::Assess(job);
  const std::string text = ctl::FormatJob(job) + ctl::FormatJobBriefly(job);
  Require(text.find('\x1B') == std::string::npos, "a record cannot control the terminal");
  Require(ctl::JobPage(job).find("<script") == std::string::npos, "a record cannot add a script");
}

// The text is the name of a file in a user's folder of the archive.
void FuzzArchiveName(absl::string_view text) {
  static const std::string kArchive = std::filesystem::temp_directory_path() / "archive";
  if (text.find_first_of({"/\0", 2}) != absl::string_view::npos) return;
  const std::string path = kArchive + "/1000/" + std::string(text);
  if (!ReplaceWholeFile(path, "", 0600).ok()) return;
  const std::vector<ctl::Entry> entries = ctl::ListEntries(kArchive).value();
  for (const ctl::Entry& entry : entries)
    Require(entry.PathIn(kArchive) == path, "an entry names the file that was listed");
  std::filesystem::remove(path);
}

}  // namespace rooflined::test
