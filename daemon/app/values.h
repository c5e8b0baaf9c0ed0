#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "daemon/host/time.h"

// Values as people type them in flags and files: letter case and stray blanks do not matter.
namespace rooflined {

// Such as "100ms", "5s" or "1m30s".
absl::StatusOr<Duration> ParseDuration(absl::string_view text, Duration least, Duration most);

// A time ago, such as "2h" or "7d", or a date with an optional time, such as "2026-03-01 14:30".
absl::StatusOr<absl::Time> ParsePastTime(absl::string_view text, absl::Time now,
                                         absl::TimeZone zone);

// A name or a number.
absl::StatusOr<uid_t> ParseUser(absl::string_view text);
absl::StatusOr<gid_t> ParseGroup(absl::string_view text);

absl::StatusOr<std::string> ParseJobId(absl::string_view text);

absl::StatusOr<std::size_t> FindChoice(absl::string_view text,
                                       const std::vector<absl::string_view>& names);

template <class Value>
absl::StatusOr<Value> ParseChoice(absl::string_view text,
                                  const std::vector<std::pair<absl::string_view, Value>>& choices) {
  std::vector<absl::string_view> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto index = FindChoice(text, names);
  if (!index.ok()) return index.status();
  return choices[*index].second;
}

// However far it is. "" where there are none.
absl::string_view Nearest(absl::string_view typed, const std::vector<absl::string_view>& names);

// "did you mean 'x'?" where one of `names` is close to `typed`, else "choose from a, b, c".
std::string Suggest(absl::string_view typed, const std::vector<absl::string_view>& names);

// Stores the value, or passes on the error.
template <class Value, class Target>
absl::Status Store(absl::StatusOr<Value> parsed, Target& target) {
  if (!parsed.ok()) return parsed.status();
  target = *std::move(parsed);
  return absl::OkStatus();
}

}  // namespace rooflined
