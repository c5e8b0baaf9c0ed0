#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace rooflined::ctl {

using Row = std::vector<std::string>;

// Pads ASCII cells into columns. The first `left_columns` align left, and the others right.
std::string FormatTable(const std::vector<Row>& rows, std::size_t left_columns);

// The group of `key`. Groups stay in the order of their coming.
template <class Key, class Value>
std::vector<Value>& GroupOf(std::vector<std::pair<Key, std::vector<Value>>>& groups,
                            const Key& key) {
  const auto known = std::ranges::find(groups, key, [](const auto& each) { return each.first; });
  return (known != groups.end() ? *known : groups.emplace_back(key, std::vector<Value>())).second;
}

// Breaks `text` into lines of at most 80 columns, where its words allow. The first line begins with
// `lead`, and the others are indented as far.
std::string Wrap(absl::string_view lead, absl::string_view text);

}  // namespace rooflined::ctl
