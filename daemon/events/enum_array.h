#pragma once

#include <array>
#include <cstddef>

namespace rooflined {

// For enums that count from 0 and name their last value kLast.
template <class Enum>
inline constexpr std::size_t kCountOf = static_cast<std::size_t>(Enum::kLast) + 1;

template <class Enum>
constexpr std::array<Enum, kCountOf<Enum>> AllOf() {
  std::array<Enum, kCountOf<Enum>> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Enum>(i);
  return all;
}

template <class Enum, class Value>
struct EnumArray {
  constexpr Value& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
  constexpr const Value& operator[](Enum key) const {
    return values[static_cast<std::size_t>(key)];
  }

  std::array<Value, kCountOf<Enum>> values{};
};

}  // namespace rooflined
