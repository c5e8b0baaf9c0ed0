#include "clients/rooflinectl/cluster/archive.h"

#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/json.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"
#include "daemon/jobs/cgroup_names.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStartFormat = "%E4Y%m%dT%H%M%SZ";

struct Entry {
  fs::path path;
  uid_t uid = 0;
  std::string job_id, array_task;
  absl::Time start;
  std::uint32_t run = 0;

  bool GoesBy(const std::string& id) const { return id == job_id || id == array_task; }
};

std::string FileNameOf(const v1::JobRecord& job) {
  const std::string task = ArrayTaskOf(job);
  return absl::StrCat(
      job.job_id(), ".",
      absl::FormatTime(kStartFormat, FromTimestamp(job.start_time()), absl::UTCTimeZone()),
      IsArrayTask(task) ? "." + task : "", ".json");
}

std::optional<Entry> EntryOf(const fs::path& path, uid_t uid) {
  const std::vector<std::string> parts = absl::StrSplit(path.filename().native(), '.');
  Entry entry{.path = path, .uid = uid, .job_id = parts.front()};
  if (parts.size() < 3 || parts.back() != "json" || !IsJobId(entry.job_id) ||
      !absl::ParseTime(kStartFormat, parts[1], &entry.start, nullptr)) {
    return std::nullopt;
  }
  if (IsArrayTask(parts[2])) entry.array_task = parts[2];
  return entry;
}

// Of all folders that we may read, the latest start first.
absl::StatusOr<std::vector<Entry>> EntriesOf(const std::string& folder) try {
  std::vector<Entry> entries;
  for (const fs::directory_entry& user : fs::directory_iterator(folder)) {
    uid_t uid = 0;
    if (!absl::SimpleAtoi(user.path().filename().native(), &uid) || !user.is_directory()) continue;
    for (const fs::path& file :
         fs::directory_iterator(user, fs::directory_options::skip_permission_denied)) {
      if (auto entry = EntryOf(file, uid)) entries.push_back(*std::move(entry));
    }
  }
  std::ranges::sort(entries, {},
                    [](const Entry& each) { return std::tie(each.start, each.job_id); });
  std::map<std::string, std::uint32_t> runs;
  for (Entry& entry : entries) entry.run = ++runs[entry.job_id];
  std::ranges::reverse(entries);
  return entries;
} catch (const fs::filesystem_error& error) {
  return WithRemedy(SystemError(error.code().value(), "cannot read the archive " + folder),
                    "check cluster.archive, and that it is mounted here");
}

absl::StatusOr<v1::JobRecord> Read(const Entry& entry) {
  const auto text = ReadJsonFile(entry.path);
  if (!text.ok()) return text.status();
  v1::JobRecord job;
  ROOFLINED_RETURN_IF_ERROR(FromJson(*text, entry.path, job));
  job.set_run(entry.run);
  return job;
}

// It replaces what a default ACL has passed on.
absl::Status ShareWith(uid_t owner, const fs::path& path, const char* ours, const char* theirs) {
  const std::string text =
      absl::StrFormat("u::%s,u:%d:%s,g::---,m::%s,o::---", ours, owner, theirs, theirs);
  const std::unique_ptr<void, decltype(&acl_free)> acl(acl_from_text(text.c_str()), acl_free);
  if (acl_set_file(path.c_str(), ACL_TYPE_ACCESS, static_cast<acl_t>(acl.get())) == 0)
    return absl::OkStatus();
  return WithRemedy(SystemError(errno, "cannot let its owner read " + path.native()),
                    "put the archive on a file system with POSIX ACLs");
}

absl::Status WriteDraft(std::string& path, const std::string& text) {
  const FileDescriptor file(mkstemp(path.data()));
  if (!file.valid()) return SystemError(errno, "cannot write " + path);
  const ssize_t size = write(file.get(), text.data(), text.size());
  if (size >= 0 && size < std::ssize(text)) errno = ENOSPC;
  if (size == std::ssize(text) && fsync(file.get()) == 0) return absl::OkStatus();
  const int error = errno;
  unlink(path.c_str());
  return SystemError(error, "cannot write " + path);
}

}  // namespace

bool IsArrayTask(absl::string_view id) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(id, absl::MaxSplits('_', 1));
  return IsJobId(parts.first) && (parts.second == "0" || IsJobId(parts.second));
}

absl::Status Archive::Put(const v1::JobRecord& job) const {
  constexpr absl::string_view kRemedy = "make cluster.archive a folder of Slurm's user, with room";
  const fs::path home = fs::path(folder_) / absl::StrCat(job.uid());
  if (mkdir(home.c_str(), 0700) != 0 && errno != EEXIST)
    return WithRemedy(SystemError(errno, "cannot create " + home.native()), kRemedy);
  std::string draft = home / ".draft-XXXXXX";
  if (const absl::Status written = WriteDraft(draft, ToJson(job, /*one_line=*/true)); !written.ok())
    return WithRemedy(written, kRemedy);

  absl::Status shared = ShareWith(job.uid(), home, "rwx", "r-x");
  shared.Update(ShareWith(job.uid(), draft, "rw-", "r--"));
  const fs::path path = home / FileNameOf(job);
  if (rename(draft.c_str(), path.c_str()) == 0) return shared;
  return WithRemedy(SystemError(errno, "cannot write " + path.native()), kRemedy);
}

absl::StatusOr<v1::JobRecord> Archive::Get(const std::string& id,
                                           std::optional<std::uint32_t> run) const {
  const auto entries = EntriesOf(folder_);
  if (!entries.ok()) return entries.status();
  for (const Entry& entry : *entries) {
    if (entry.GoesBy(id) && run.value_or(entry.run) == entry.run) return Read(entry);
  }
  return absl::NotFoundError(absl::StrCat(
      "the archive ", folder_, " has no record of ", run ? absl::StrCat("run ", *run, " of ") : "",
      "job ", id,
      " that you may read; a job gets there when it ends, and until then needs --nodes"));
}

absl::StatusOr<v1::ListJobsResponse> Archive::List(const v1::ListJobsRequest& request) const {
  const auto entries = EntriesOf(folder_);
  if (!entries.ok()) return entries.status();
  v1::ListJobsResponse list;
  for (const Entry& entry : *entries) {
    if ((!request.job_id().empty() && !entry.GoesBy(request.job_id())) ||
        (request.has_uid() && entry.uid != request.uid()) ||
        (request.has_started_since() && entry.start < FromTimestamp(request.started_since())) ||
        (request.has_started_before() && entry.start >= FromTimestamp(request.started_before()))) {
      continue;
    }
    auto job = Read(entry);
    if (!job.ok()) list.set_warning(std::string(job.status().message()));
    if (!job.ok() || (request.has_account() && job->details().account() != request.account()) ||
        (request.state() != v1::JOB_STATE_UNSPECIFIED && job->state() != request.state())) {
      continue;
    }
    if (std::cmp_equal(list.jobs_size(), request.page_size())) {
      list.set_next_page_token("more");
      break;
    }
    job->clear_timeline();
    job->clear_nodes();
    // A copy, because a message keeps the memory of what was cleared.
    *list.add_jobs() = *job;
  }
  return list;
}

}  // namespace rooflined::ctl
