#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace rooflined::ctl {

// Three digits and a decimal prefix, such as "4.10 TB".
std::string WithPrefix(double amount, absl::string_view unit);

// Three digits, such as "0.0833" or "12.5".
std::string Significant(double number);

// Of a share, such as "81%". Below 1% it has a decimal.
std::string Percent(double share);

// In the way that suits the unit: "s" as a time, "share" as a percentage, "CPUs" with a decimal,
// "FLOP/byte" with three digits, and others with a prefix.
std::string Amount(double amount, absl::string_view unit);

// As Slurm writes times: "5:03", "2:05:03" or "1-02:05:03". Below a minute, "4.2 s".
std::string Elapsed(double seconds);

}  // namespace rooflined::ctl
