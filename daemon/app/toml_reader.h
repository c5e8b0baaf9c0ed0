#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace rooflined {

// One table of a TOML file that is being read. Each getter returns nothing for a key that is
// missing or wrong, and a wrong one is noted for ReadToml to report.
class TomlTable {
 public:
  struct State;
  using TextHandler = std::function<absl::Status(absl::string_view)>;

  explicit TomlTable(State& state) : state_(&state) {}

  std::vector<std::string> Keys() const;
  bool Has(absl::string_view key) const;
  std::optional<bool> Boolean(absl::string_view key) const;
  std::optional<double> Number(absl::string_view key, double least, double most) const;
  std::optional<std::int64_t> Integer(absl::string_view key, std::int64_t least,
                                      std::int64_t most) const;
  std::vector<std::int64_t> Integers(absl::string_view key, std::int64_t least,
                                     std::int64_t most) const;

  // `handle` gets the string without surrounding blanks, and may refuse it.
  void Text(absl::string_view key, const TextHandler& handle) const;
  void Texts(absl::string_view key, const TextHandler& handle) const;

  // [key]. A missing table reads as an empty one.
  TomlTable Table(absl::string_view key) const;
  // [[key]]
  std::vector<TomlTable> Tables(absl::string_view key) const;
  // [key."any name"]
  std::vector<std::pair<std::string, TomlTable>> NamedTables(absl::string_view key) const;

  // Notes a mistake at the key's line, or at the table's if the key is missing.
  void Reject(absl::string_view key, absl::string_view problem) const;
  void Require(absl::string_view key) const;

 private:
  State* state_;
};

// Hands the file's top table to `read`. The error has a line "file:line: problem; remedy" for each
// mistake, and a key that `read` never asked for is one.
absl::Status ReadToml(const std::string& path, const std::function<void(TomlTable)>& read);

// The same for a text, which its errors call `origin`.
absl::Status ParseToml(absl::string_view text, const std::string& origin,
                       const std::function<void(TomlTable)>& read);

}  // namespace rooflined
