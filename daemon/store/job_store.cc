#include "daemon/store/job_store.h"

#include <pthread.h>
#include <sys/stat.h>

#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "daemon/host/log.h"
#include "daemon/host/system_error.h"
#include "daemon/store/store_file.h"

namespace rooflined {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRetry = 2s;
constexpr Duration kPruneInterval = 10min;

// Changes when the file is replaced or mended.
std::string Fingerprint(const std::string& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return absl::StrCat(file.st_ino, " ", file.st_size, " ", file.st_mtim.tv_sec, " ",
                      file.st_mtim.tv_nsec);
}

void Explain(const absl::Status& status, StoreHealth& health) {
  const std::string& path = health.path;
  const auto say = [&](const char* cause, const char* what, absl::string_view remedy) {
    health.cause = cause;
    health.detail = absl::StrCat(path, " ", what, ": ", status.message());
    health.remedy = std::string(remedy);
  };
  const std::string move_away =
      absl::StrCat("move ", path, "* elsewhere, and a new store is begun");
  if (absl::IsDataLoss(status)) {
    say("store_damaged", "is damaged, and is left as it is",
        move_away + "; the '.recover' command of sqlite3 may save what is in it");
  } else if (absl::IsUnimplemented(status)) {
    say("store_too_new", "is left untouched", "upgrade rooflined again; or " + move_away);
  } else if (absl::IsResourceExhausted(status)) {
    say("store_disk_full", "cannot grow", "free some space on its file system");
  } else {
    say("store_unusable", "cannot be written",
        "choose a --state-dir on a local disk that the daemon's user may write, and end any other "
        "program that locks the file");
  }
}

}  // namespace

JobStore::JobStore(const std::string& directory, Retention retention)
    : retention_(retention), path_(std::filesystem::path(directory) / "jobs.db") {
  health_.path = path_;
  // Here, so that the open runs are known before the first hook is served.
  SetFault(Connect());
  thread_ = std::thread(&JobStore::Run, this);
  pthread_setname_np(thread_.native_handle(), "store");
}

JobStore::~JobStore() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
  if (!unsaved_.empty()) {
    Log(LogLevel::kError,
        absl::StrCat(unsaved_.size(), " job records could not be stored, and are lost"));
  }
  Disconnect(/*keep_log=*/false);
}

void JobStore::Put(StoredRun run) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const StoredRun>& slot = unsaved_[run.key];
  if (slot && !run.timeline) run.timeline = slot->timeline;
  slot = std::make_shared<const StoredRun>(std::move(run));
  ++puts_;
  wake_.notify_all();
}

absl::Status JobStore::Flush(Duration patience) {
  std::unique_lock lock(mutex_);
  const std::uint64_t puts = puts_;
  concluded_.wait_for(lock, patience, [&] { return attempted_ >= puts; });
  if (durable_ >= puts) return absl::OkStatus();
  return absl::UnavailableError(health_.up() ? absl::StrCat(path_, " is slow to write")
                                             : absl::StrCat(health_.detail, "; ", health_.remedy));
}

std::vector<StoredRun> JobStore::TakeOpenRuns() {
  const std::lock_guard lock(mutex_);
  return std::exchange(open_runs_, {});
}

StoreHealth JobStore::health() {
  const std::lock_guard lock(mutex_);
  health_.unsaved_runs = unsaved_.size();
  return health_;
}

JobStore::Runs JobStore::Unsaved() {
  const std::lock_guard lock(mutex_);
  return unsaved_;
}

absl::Status JobStore::Read(Reader& reader,
                            const std::function<absl::Status(sqlite::Connection&)>& query) {
  std::unique_lock reading(reader.mutex);
  absl::Status status =
      reader.connection ? query(*reader.connection) : absl::UnavailableError("it is not open");
  reading.unlock();
  if (status.ok()) return status;
  const std::lock_guard lock(mutex_);
  if (absl::IsDataLoss(status)) {
    damage_ = status;
    wake_.notify_all();
  }
  return absl::UnavailableError(absl::StrCat("the job store cannot be read (",
                                             health_.up() ? status.message() : health_.detail,
                                             "); see 'rooflinectl doctor'"));
}

std::optional<StoredRun> JobStore::Recall(const std::string& job_id) {
  absl::Status complete;
  return Latest(own_reader_, {.job_id = job_id}, complete);
}

std::optional<StoredRun> JobStore::Latest(const RunFilter& filter, absl::Status& complete) {
  return Latest(users_reader_, filter, complete);
}

// Memory comes first, because a run may move from there to the file meanwhile.
std::optional<StoredRun> JobStore::Latest(Reader& reader, const RunFilter& filter,
                                          absl::Status& complete) {
  const Runs unsaved = Unsaved();
  std::optional<StoredRun> latest;
  complete = Read(reader, [&](sqlite::Connection& connection) {
    auto stored = ReadLatestRun(connection, filter);
    if (stored.ok()) latest.swap(*stored);
    return stored.status();
  });
  for (const auto& [key, run] : unsaved) {
    if (!filter.Matches(key, run->record)) continue;
    const bool same = latest && latest->key == key;
    if (latest && !same && latest->record.run() > run->record.run()) continue;
    auto timeline = same && !run->timeline ? latest->timeline : run->timeline;
    latest = *run;
    latest->timeline = std::move(timeline);
  }
  return latest;
}

std::map<RunKey, v1::JobRecord> JobStore::List(const RunFilter& filter, std::size_t limit,
                                               absl::Status& complete) {
  const Runs unsaved = Unsaved();
  std::map<RunKey, v1::JobRecord> records;
  complete = Read(users_reader_, [&](sqlite::Connection& connection) {
    auto stored = ReadRecords(connection, filter, limit + unsaved.size());
    if (stored.ok()) records.swap(*stored);
    return stored.status();
  });
  for (const auto& [key, run] : unsaved) {
    records.erase(key);
    if (filter.Matches(key, run->record)) records[key] = run->record;
  }
  return records;
}

void JobStore::Run() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    last = stopping_;
    const Runs batch = unsaved_;
    const std::uint64_t puts = puts_;
    const absl::Status damage = std::exchange(damage_, absl::OkStatus());
    lock.unlock();
    const absl::StatusOr<bool> more = Attempt(batch, puts, damage);
    SetFault(more.status());
    lock.lock();
    attempted_ = puts;
    concluded_.notify_all();
    if (!more.ok()) DropOldest();
    if (more.value_or(false)) continue;
    wake_.wait_for(lock, more.ok() ? kPruneInterval : kRetry,
                   [&] { return puts_ > attempted_ || !damage_.ok() || stopping_; });
  }
}

absl::StatusOr<bool> JobStore::Attempt(const Runs& batch, std::uint64_t puts,
                                       const absl::Status& damage) {
  // What went into a file that was removed would be lost without a word.
  if (writer_ && writer_->HasMoved()) Disconnect(/*keep_log=*/true);
  ROOFLINED_RETURN_IF_ERROR(writer_ ? damage : Connect());
  if (!checked_) {
    ROOFLINED_RETURN_IF_ERROR(CheckStoreFile(*writer_));
    checked_ = true;
  }
  const auto write = [&] {
    for (const auto& [key, run] : batch) ROOFLINED_RETURN_IF_ERROR(WriteRun(*writer_, *run));
    return absl::OkStatus();
  };
  ROOFLINED_RETURN_IF_ERROR(writer_->Transact(write));
  Conclude(batch, puts);

  absl::StatusOr<bool> more = Prune(*writer_, retention_, absl::Now());
  const auto bytes = UsedBytes(*writer_);
  const std::lock_guard lock(mutex_);
  if (bytes.ok()) health_.bytes = *bytes;
  return more;
}

void JobStore::Conclude(const Runs& saved, std::uint64_t puts) {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, run] : saved) {
    if (unsaved_.at(key) == run) unsaved_.erase(key);
  }
  durable_ = attempted_ = puts;
  concluded_.notify_all();
}

absl::Status JobStore::Connect() {
  if (!refusal_.ok() && refused_file_ == Fingerprint(path_)) return refusal_;
  refusal_ = absl::OkStatus();
  auto writer = OpenStoreFile(path_);
  if (!writer.ok()) return writer.status();
  writer_ = *std::move(writer);
  checked_ = false;
  auto open_runs = ReadOpenRuns(*writer_);
  absl::Status status = open_runs.status();
  for (Reader* reader : {&own_reader_, &users_reader_}) {
    auto connection = sqlite::Connection::Open(path_);
    status.Update(connection.status());
    const std::lock_guard lock(reader->mutex);
    if (connection.ok()) reader->connection = *std::move(connection);
  }
  if (!status.ok()) {
    Disconnect(/*keep_log=*/true);
    return status;
  }
  const std::lock_guard lock(mutex_);
  open_runs_ = *std::move(open_runs);
  std::erase_if(open_runs_, [&](const StoredRun& run) { return unsaved_.contains(run.key); });
  return absl::OkStatus();
}

// Only the last connection to close touches the files.
void JobStore::Disconnect(bool keep_log) {
  for (Reader* reader : {&own_reader_, &users_reader_}) {
    const std::lock_guard lock(reader->mutex);
    reader->connection.reset();
  }
  if (writer_) writer_->KeepLogAtClose(keep_log);
  writer_.reset();
}

void JobStore::SetFault(const absl::Status& status) {
  if ((absl::IsDataLoss(status) || absl::IsUnimplemented(status)) && refusal_.ok()) {
    Disconnect(/*keep_log=*/true);
    refusal_ = status;
    refused_file_ = Fingerprint(path_);
  }
  const std::lock_guard lock(mutex_);
  const std::string cause = health_.cause;
  health_.cause = health_.detail = health_.remedy = "";
  if (!status.ok()) Explain(status, health_);
  if (!writer_) health_.bytes.reset();
  if (health_.cause == cause) return;
  if (status.ok()) {
    Log(LogLevel::kInfo, "storing job records again");
  } else {
    Log(LogLevel::kError,
        absl::StrCat("not storing job records: ", health_.detail, ". Remedy: ", health_.remedy));
  }
}

void JobStore::DropOldest() {
  std::size_t bytes = 0;
  for (auto entry = unsaved_.end(); entry != unsaved_.begin();) {
    const StoredRun& run = *(--entry)->second;
    bytes += run.record.SpaceUsedLong() + run.checkpoint.SpaceUsedLong() +
             (run.timeline ? run.timeline->size() : 0);
    if (bytes <= kMaxUnsavedBytes || run.open) continue;
    entry = unsaved_.erase(entry);
    ++health_.dropped_runs;
  }
}

}  // namespace rooflined
