#include "clients/lib/archive/entries.h"

#include <dirent.h>

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <absl/time/civil_time.h>

#include "clients/lib/analysis/derived.h"
#include "common/base/system_error.h"
#include "common/slurm/job_id.h"

namespace rooflined::ctl {
namespace {

constexpr absl::CivilSecond kEpoch(1970, 1, 1, 0, 0, 0);

// Parses a time such as 20260301T143000Z. absl::ParseTime takes too long for a million names.
bool ParseStart(absl::string_view text, std::int64_t& unix_seconds) {
  std::uint32_t date = 0;
  std::uint32_t time = 0;
  if (text.size() != 16 || text[8] != 'T' || text[15] != 'Z' ||
      !absl::SimpleAtoi(text.substr(0, 8), &date) || !absl::SimpleAtoi(text.substr(9, 6), &time))
    return false;
  unix_seconds = absl::CivilSecond(date / 10000, date / 100 % 100, date % 100, time / 10000,
                                   time / 100 % 100, time % 100) -
                 kEpoch;
  return true;
}

bool ParseArrayTask(absl::string_view text, Entry& entry) {
  const std::pair<absl::string_view, absl::string_view> ids = absl::StrSplit(text, '_');
  return IsArrayTask(text) && absl::SimpleAtoi(ids.first, &entry.array_job_id) &&
         absl::SimpleAtoi(ids.second, &entry.array_task_id);
}

std::optional<Entry> ParseName(absl::string_view name, uid_t uid) {
  if (!absl::ConsumeSuffix(&name, ".json")) return std::nullopt;
  const std::pair<absl::string_view, absl::string_view> id =
      absl::StrSplit(name, absl::MaxSplits('.', 1));
  const std::pair<absl::string_view, absl::string_view> rest =
      absl::StrSplit(id.second, absl::MaxSplits('.', 1));
  Entry entry{.uid = uid};
  if (!IsJobId(id.first) || !absl::SimpleAtoi(id.first, &entry.job_id) ||
      !ParseStart(rest.first, entry.start_unix_seconds) ||
      (!rest.second.empty() && !ParseArrayTask(rest.second, entry)))
    return std::nullopt;
  return entry;
}

// Returns errno, or 0.
int ForEachName(const std::string& folder, const std::function<void(absl::string_view)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(folder.c_str()), closedir);
  if (!directory) return errno;
  while (true) {
    errno = 0;
    const dirent* file = readdir(directory.get());
    if (file == nullptr) return errno;
    visit(file->d_name);
  }
}

}  // namespace

std::string Entry::FileName() const {
  const absl::CivilSecond start = kEpoch + start_unix_seconds;
  return absl::StrFormat(
      "%d.%04d%02d%02dT%02d%02d%02dZ%s.json", job_id, start.year(), start.month(), start.day(),
      start.hour(), start.minute(), start.second(),
      array_job_id > 0 ? absl::StrCat(".", array_job_id, "_", array_task_id) : "");
}

std::string Entry::PathIn(const std::string& archive) const {
  return absl::StrCat(archive, "/", uid, "/", FileName());
}

bool Entry::Matches(const v1::ListJobsRequest& request) const {
  const std::string& id = request.job_id();
  return (!request.has_uid() || uid == request.uid()) &&
         (!request.has_started_since() ||
          start_unix_seconds >= request.started_since().seconds()) &&
         (!request.has_started_before() ||
          std::pair(start_unix_seconds, 0) <
              std::pair(request.started_before().seconds(), request.started_before().nanos())) &&
         (id.empty() || id == absl::StrCat(job_id) ||
          (array_job_id > 0 && id == absl::StrCat(array_job_id, "_", array_task_id)));
}

std::optional<Entry> EntryOf(const v1::JobRecord& job) {
  Entry entry{.start_unix_seconds = job.start_time().seconds(), .uid = job.uid()};
  if (!IsJobId(job.job_id()) || !absl::SimpleAtoi(job.job_id(), &entry.job_id)) return std::nullopt;
  if (!ParseArrayTask(ArrayTaskOf(job), entry)) entry.array_job_id = 0;
  return entry;
}

absl::StatusOr<std::vector<Entry>> ListEntries(const std::string& archive) {
  const auto failure = [&](int error) {
    return WithRemedy(SystemError(error, "cannot read the archive " + archive),
                      "check cluster.archive, and that it is mounted here");
  };
  std::vector<uid_t> uids;
  const int error = ForEachName(archive, [&](absl::string_view name) {
    if (uid_t uid = 0; absl::SimpleAtoi(name, &uid) && name == absl::StrCat(uid))
      uids.push_back(uid);
  });
  if (error != 0) return failure(error);

  std::vector<Entry> entries;
  for (const uid_t uid : uids) {
    const int user_error =
        ForEachName(absl::StrCat(archive, "/", uid), [&](absl::string_view name) {
          // Readers open FileName(), so a file with another spelling of that name is skipped.
          const auto entry = ParseName(name, uid);
          if (entry && entry->FileName() == name) entries.push_back(*entry);
        });
    if (user_error != 0 && user_error != EACCES && user_error != ENOTDIR && user_error != ENOENT)
      return failure(user_error);
  }
  return entries;
}

void NumberRuns(std::vector<Entry>& entries) {
  std::ranges::sort(entries, {}, [](const Entry& each) {
    return std::pair(each.job_id, each.start_unix_seconds);
  });
  for (std::size_t i = 0; i < entries.size(); ++i)
    entries[i].run =
        i > 0 && entries[i - 1].job_id == entries[i].job_id ? entries[i - 1].run + 1 : 1;
  std::ranges::sort(entries, std::greater(), [](const Entry& each) {
    return std::pair(each.start_unix_seconds, each.job_id);
  });
}

}  // namespace rooflined::ctl
