#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

struct sqlite3;
struct sqlite3_stmt;

namespace rooflined::sqlite {

struct Blob {
  absl::string_view bytes;
};

using Value = std::variant<std::nullptr_t, std::int64_t, absl::string_view, Blob>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t Integer(int column) const;
  // Valid until the next row.
  absl::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// For one thread at a time. A damaged file gives kDataLoss, and a full disk kResourceExhausted.
class Connection {
 public:
  using RowHandler = std::function<absl::Status(const Row&)>;

  // The file must exist.
  static absl::StatusOr<Connection> Open(const std::string& path);

  // Runs one statement, with `values` for its parameters.
  absl::Status Run(absl::string_view sql, const std::vector<Value>& values = {},
                   const RowHandler& on_row = nullptr);
  // The first column of the last row, or 0.
  absl::StatusOr<std::int64_t> Integer(absl::string_view sql,
                                       const std::vector<Value>& values = {});
  // All of `body` takes effect, or none.
  absl::Status Transact(const std::function<absl::Status()>& body);

  // Otherwise closing the last connection moves the write-ahead log into the file.
  void KeepLogAtClose(bool keep);
  // Whether the path no longer leads to the file that is open.
  bool HasMoved();

 private:
  explicit Connection(sqlite3* handle);
  absl::Status Failure();

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace rooflined::sqlite
