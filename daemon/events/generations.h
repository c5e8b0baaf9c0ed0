#pragma once

#include <cstdint>
#include <initializer_list>

#include "daemon/machine/processor.h"

namespace rooflined {

// The microarchitectures that a row of a table is for.
class Generations {
 public:
  constexpr Generations(std::initializer_list<Microarchitecture> members) {
    for (const Microarchitecture member : members) bits_ |= Bit(member);
  }

  constexpr bool Has(Microarchitecture member) const { return (bits_ & Bit(member)) != 0; }

  constexpr Generations operator|(Generations other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  static constexpr std::uint32_t Bit(Microarchitecture member) {
    return 1U << static_cast<unsigned>(member);
  }

  std::uint32_t bits_ = 0;
};

inline constexpr Generations kZen2And3{Microarchitecture::kZen2, Microarchitecture::kZen3};
inline constexpr Generations kZen4And5{Microarchitecture::kZen4, Microarchitecture::kZen5};
inline constexpr Generations kZen = kZen2And3 | kZen4And5;
inline constexpr Generations kXeon{Microarchitecture::kIceLake, Microarchitecture::kSapphireRapids,
                                   Microarchitecture::kEmeraldRapids,
                                   Microarchitecture::kGraniteRapids};

}  // namespace rooflined
