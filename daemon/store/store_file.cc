#include "daemon/store/store_file.h"

#include <fcntl.h>

#include <array>
#include <filesystem>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined {
namespace {

namespace fs = std::filesystem;

// "Roof"
constexpr std::int64_t kApplicationId = 0x526F6F66;

// Entry N takes a file from version N to N + 1. One that has been released never changes.
constexpr std::array kMigrations{R"(
  CREATE TABLE runs (
    key INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL,
    run INTEGER NOT NULL,
    uid INTEGER,
    account TEXT NOT NULL,
    state INTEGER NOT NULL,
    ended INTEGER,
    open INTEGER NOT NULL,
    record BLOB NOT NULL,
    checkpoint BLOB NOT NULL);
  CREATE UNIQUE INDEX runs_by_job ON runs (job_id, run);
  CREATE INDEX runs_by_uid ON runs (uid);
  CREATE INDEX runs_by_account ON runs (account);
  CREATE INDEX open_runs ON runs (key) WHERE open;
  CREATE TABLE timelines (
    key INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    timeline BLOB NOT NULL)
)"};

// Users may see only their own jobs, so they must not read the file. Its log inherits the mode.
absl::Status CreatePrivately(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return SystemError(error.value(), "cannot create " + path.parent_path().string());
  return FileDescriptor::Open(path, O_RDWR | O_CREAT, 0600).status();
}

absl::StatusOr<std::size_t> VersionOf(sqlite::Connection& connection) {
  const auto version = connection.Integer("PRAGMA user_version");
  if (!version.ok()) return version.status();
  if (*version > std::ssize(kMigrations)) {
    return absl::UnimplementedError(absl::StrCat("it has format ", *version,
                                                 ", from a newer rooflined, and this one knows ",
                                                 "formats up to ", kMigrations.size()));
  }
  const auto application = connection.Integer("PRAGMA application_id");
  const auto tables = connection.Integer("SELECT count(*) FROM sqlite_master");
  ROOFLINED_RETURN_IF_ERROR(application.ok() ? tables.status() : application.status());
  if (*version > 0 ? *application != kApplicationId : *version < 0 || *tables > 0) {
    return absl::DataLossError("it is another program's database");
  }
  return *version;
}

absl::Status Migrate(sqlite::Connection& connection, std::size_t version) {
  // Only a file with no tables takes the first of these.
  ROOFLINED_RETURN_IF_ERROR(connection.Run("PRAGMA auto_vacuum = INCREMENTAL"));
  ROOFLINED_RETURN_IF_ERROR(connection.Run("PRAGMA journal_mode = WAL"));
  return connection.Transact([&] {
    for (; version < kMigrations.size(); ++version) {
      for (const absl::string_view statement : absl::StrSplit(kMigrations[version], ';')) {
        ROOFLINED_RETURN_IF_ERROR(connection.Run(statement));
      }
    }
    ROOFLINED_RETURN_IF_ERROR(
        connection.Run(absl::StrCat("PRAGMA application_id = ", kApplicationId)));
    return connection.Run(absl::StrCat("PRAGMA user_version = ", version));
  });
}

}  // namespace

absl::StatusOr<sqlite::Connection> OpenStoreFile(const std::string& path) {
  ROOFLINED_RETURN_IF_ERROR(CreatePrivately(path));
  std::error_code ignored;
  const bool had_log = fs::exists(path + "-wal", ignored);
  auto connection = sqlite::Connection::Open(path);
  if (!connection.ok()) return connection;
  connection->KeepLogAtClose(had_log);

  const auto version = VersionOf(*connection);
  if (!version.ok()) return version.status();
  // FULL syncs the log at each commit, so that a record outlasts a power cut.
  for (const char* pragma : {"PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON",
                             "PRAGMA journal_size_limit = 4194304"}) {
    ROOFLINED_RETURN_IF_ERROR(connection->Run(pragma));
  }
  if (*version < kMigrations.size()) ROOFLINED_RETURN_IF_ERROR(Migrate(*connection, *version));
  return connection;
}

absl::Status CheckStoreFile(sqlite::Connection& connection) {
  return connection.Run("PRAGMA quick_check(1)", {}, [](const sqlite::Row& row) {
    if (row.Bytes(0) == "ok") return absl::OkStatus();
    return absl::DataLossError(absl::StrReplaceAll(row.Bytes(0), {{"\n", " "}}));
  });
}

}  // namespace rooflined
