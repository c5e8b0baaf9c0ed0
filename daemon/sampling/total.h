#pragma once

#include <absl/numeric/int128.h>

namespace rooflined {

// A sum that neither overflows nor stops growing. A socket fills 64 bits with FLOPs in 20 days, and
// a double that large would drop an idle interval's counts.
class Total {
 public:
  void Add(double amount) { fixed_point_ += absl::uint128(amount * kOne); }
  double value() const { return static_cast<double>(fixed_point_) / kOne; }

 private:
  // 96 bits before the point and 32 after it.
  static constexpr double kOne = 0x1p32;
  absl::uint128 fixed_point_ = 0;
};

}  // namespace rooflined
