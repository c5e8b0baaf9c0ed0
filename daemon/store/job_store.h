#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "daemon/host/time.h"
#include "daemon/store/run_table.h"
#include "daemon/store/store_health.h"

namespace rooflined {

// Keeps runs in SQLite. A thread of its own writes them, many in one commit. What it has not
// written, or cannot, waits in memory, where queries find it too. Any thread may call.
class JobStore {
 public:
  // Beyond this, a store that is down drops the oldest finished runs.
  static constexpr std::size_t kMaxUnsavedBytes = 16 << 20;

  // It never fails: a fault shows in health(), and the store tries again by itself.
  JobStore(const std::string& directory, Retention retention);
  JobStore(const JobStore&) = delete;
  JobStore& operator=(const JobStore&) = delete;
  // Writes what waits.
  ~JobStore();

  void Put(StoredRun run);
  // Returns once all that was put before is on disk, or has failed to get there.
  absl::Status Flush(Duration patience);

  // Those that an earlier daemon left open. Each is returned once, as soon as the file can be read.
  std::vector<StoredRun> TakeOpenRuns();
  // The job id's last run, if it can be found. It never waits behind a user's query.
  std::optional<StoredRun> Recall(const std::string& job_id);

  // `complete` is an error if the file could not be read, so that only unsaved runs were searched.
  std::optional<StoredRun> Latest(const RunFilter& filter, absl::Status& complete);
  // At least the `limit` that started last.
  std::map<RunKey, v1::JobRecord> List(const RunFilter& filter, std::size_t limit,
                                       absl::Status& complete);

  StoreHealth health();

 private:
  using Runs = std::map<RunKey, std::shared_ptr<const StoredRun>>;

  struct Reader {
    std::mutex mutex;
    std::optional<sqlite::Connection> connection;
  };

  std::optional<StoredRun> Latest(Reader& reader, const RunFilter& filter, absl::Status& complete);
  absl::Status Read(Reader& reader, const std::function<absl::Status(sqlite::Connection&)>& query);
  Runs Unsaved();

  void Run();
  // Returns whether there is more to prune.
  absl::StatusOr<bool> Attempt(const Runs& batch, std::uint64_t puts, const absl::Status& damage);
  absl::Status Connect();
  void Disconnect(bool keep_log);
  void Conclude(const Runs& saved, std::uint64_t puts);
  void SetFault(const absl::Status& status);
  void DropOldest();

  const Retention retention_;
  const std::string path_;
  Reader own_reader_, users_reader_;

  // The writing thread's.
  std::optional<sqlite::Connection> writer_;
  bool checked_ = false;
  // A file that is damaged or too new is left alone until it is another file.
  absl::Status refusal_;
  std::string refused_file_;

  std::mutex mutex_;
  std::condition_variable wake_, concluded_;
  Runs unsaved_;
  // Counts of calls to Put: all, those that an attempt has covered, and those that are on disk.
  std::uint64_t puts_ = 0, attempted_ = 0, durable_ = 0;
  std::vector<StoredRun> open_runs_;
  // What a reader has met.
  absl::Status damage_;
  StoreHealth health_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rooflined
