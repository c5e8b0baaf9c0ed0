#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rooflined {

struct StoreHealth {
  std::string path;
  // For programs, and then for people. All are empty while the store works.
  std::string cause, detail, remedy;
  std::size_t unsaved_runs = 0;
  std::uint64_t dropped_runs = 0;
  std::optional<std::int64_t> bytes;

  bool up() const { return cause.empty(); }
};

}  // namespace rooflined
