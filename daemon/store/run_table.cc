#include "daemon/store/run_table.h"

#include <absl/strings/str_cat.h>

#include "daemon/host/system_error.h"
#include "daemon/store/timestamp.h"

namespace rooflined {
namespace {

using sqlite::Blob;
using sqlite::Connection;
using sqlite::Row;
using sqlite::Value;

// The text holds only our own words. Users' texts are among the values.
struct Clause {
  std::string sql;
  std::vector<Value> values;
};

Clause Where(const RunFilter& filter) {
  // Left alone, SQLite may prefer an index that gives the order and reads every run of a user.
  Clause clause{absl::StrCat(filter.job_id ? "INDEXED BY runs_by_job " : "",
                             "WHERE runs.key >= ? AND runs.key < ?"),
                {filter.since, filter.before}};
  const auto add = [&](absl::string_view column, Value value) {
    absl::StrAppend(&clause.sql, " AND ", column, " = ?");
    clause.values.push_back(value);
  };
  if (filter.job_id) add("job_id", *filter.job_id);
  if (filter.run) add("run", std::int64_t{*filter.run});
  if (filter.uid) add("uid", std::int64_t{*filter.uid});
  if (filter.account) add("account", *filter.account);
  if (filter.state) add("state", std::int64_t{*filter.state});
  if (filter.state && filter.state != v1::JOB_STATE_FINISHED) clause.sql += " AND open";
  return clause;
}

absl::Status Parse(const Row& row, int column, google::protobuf::Message& message) {
  const absl::string_view bytes = row.Bytes(column);
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the run with key ", row.Integer(0), " cannot be read"));
}

// The row begins with the key, the run's number and the record.
absl::Status ParseRecord(const Row& row, v1::JobRecord& record) {
  ROOFLINED_RETURN_IF_ERROR(Parse(row, 2, record));
  record.set_run(static_cast<std::uint32_t>(row.Integer(1)));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StoredRun>> ReadRuns(Connection& connection, const Clause& clause) {
  std::vector<StoredRun> runs;
  absl::Status status = connection.Run(
      "SELECT key, run, record, checkpoint, open, "
      "(SELECT timeline FROM timelines WHERE timelines.key = runs.key) FROM runs " +
          clause.sql,
      clause.values, [&](const Row& row) {
        StoredRun& run = runs.emplace_back();
        run.key = row.Integer(0);
        run.open = row.Integer(4) != 0;
        run.timeline = std::string(row.Bytes(5));
        ROOFLINED_RETURN_IF_ERROR(ParseRecord(row, run.record));
        return Parse(row, 3, run.checkpoint);
      });
  if (!status.ok()) return status;
  return runs;
}

absl::StatusOr<std::int64_t> NumberFor(Connection& connection, const StoredRun& run) {
  return connection.Integer(
      "SELECT coalesce((SELECT run FROM runs WHERE key = ?1 AND job_id = ?2),"
      "  (SELECT ?3 WHERE NOT EXISTS (SELECT 1 FROM runs WHERE job_id = ?2 AND run = ?3)),"
      "  (SELECT max(run) + 1 FROM runs WHERE job_id = ?2))",
      {run.key, run.record.job_id(), std::int64_t{run.record.run()}});
}

absl::StatusOr<std::int64_t> DeleteOldest(Connection& connection, RunKey ended_before,
                                          std::int64_t most) {
  ROOFLINED_RETURN_IF_ERROR(connection.Run(
      "DELETE FROM runs WHERE key IN "
      "(SELECT key FROM runs WHERE key < ?1 AND ended < ?1 AND NOT open ORDER BY key LIMIT ?2)",
      {ended_before, most}));
  return connection.Integer("SELECT changes()");
}

}  // namespace

absl::Status WriteRun(Connection& connection, const StoredRun& run) {
  const v1::JobRecord& record = run.record;
  const auto number = NumberFor(connection, run);
  if (!number.ok()) return number.status();
  const std::int64_t ended = absl::ToUnixNanos(FromTimestamp(record.end_time()));
  ROOFLINED_RETURN_IF_ERROR(connection.Run(
      "INSERT INTO runs (key, job_id, run, uid, account, state, ended, open, record, checkpoint) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (key) DO UPDATE SET "
      "(job_id, run, uid, account, state, ended, open, record, checkpoint) = "
      "(?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
      {run.key, record.job_id(), *number,
       record.has_uid() ? Value(std::int64_t{record.uid()}) : nullptr, record.details().account(),
       std::int64_t{record.state()}, record.has_end_time() ? Value(ended) : nullptr,
       std::int64_t{run.open}, Blob{record.SerializeAsString()},
       Blob{run.checkpoint.SerializeAsString()}}));
  if (!run.timeline) return absl::OkStatus();
  return connection.Run("REPLACE INTO timelines (key, timeline) VALUES (?, ?)",
                        {run.key, Blob{*run.timeline}});
}

absl::StatusOr<std::int64_t> UsedBytes(Connection& connection) {
  return connection.Integer(
      "SELECT (page_count - freelist_count) * page_size "
      "FROM pragma_page_count, pragma_freelist_count, pragma_page_size");
}

absl::StatusOr<bool> Prune(Connection& connection, const Retention& retention, absl::Time now) {
  // So that an Epilog never waits long behind it.
  constexpr std::int64_t kMostAtOnce = 512;
  constexpr std::int64_t kStep = 8;
  std::int64_t deleted = 0;
  ROOFLINED_RETURN_IF_ERROR(connection.Transact([&] {
    auto count = DeleteOldest(connection, absl::ToUnixNanos(now - retention.age), kMostAtOnce);
    while (count.ok() && (deleted += *count) < kMostAtOnce) {
      const auto used = UsedBytes(connection);
      if (!used.ok() || *used <= retention.bytes) return used.status();
      count = DeleteOldest(connection, std::numeric_limits<RunKey>::max(), kStep);
      if (count.ok() && *count == 0) break;
    }
    return count.status();
  }));
  if (deleted > 0) ROOFLINED_RETURN_IF_ERROR(connection.Run("PRAGMA incremental_vacuum"));
  return deleted >= kMostAtOnce;
}

absl::StatusOr<std::optional<StoredRun>> ReadLatestRun(Connection& connection,
                                                       const RunFilter& filter) {
  Clause clause = Where(filter);
  clause.sql += " ORDER BY run DESC LIMIT 1";
  auto runs = ReadRuns(connection, clause);
  if (!runs.ok()) return runs.status();
  return runs->empty() ? std::nullopt : std::optional(std::move(runs->front()));
}

absl::StatusOr<std::vector<StoredRun>> ReadOpenRuns(Connection& connection) {
  return ReadRuns(connection, {"WHERE open ORDER BY key"});
}

absl::StatusOr<std::map<RunKey, v1::JobRecord>> ReadRecords(Connection& connection,
                                                            const RunFilter& filter,
                                                            std::size_t limit) {
  const Clause clause = Where(filter);
  std::map<RunKey, v1::JobRecord> records;
  ROOFLINED_RETURN_IF_ERROR(connection.Run(
      absl::StrCat("SELECT key, run, record FROM runs ", clause.sql, " ORDER BY key DESC LIMIT ",
                   limit),
      clause.values, [&](const Row& row) { return ParseRecord(row, records[row.Integer(0)]); }));
  return records;
}

}  // namespace rooflined
