#include "clients/rooflinectl/text.h"

#include <utf8.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

namespace rooflined::ctl {

std::string ValidUtf8(absl::string_view bytes) { return utf8::replace_invalid(std::string(bytes)); }

std::string Printable(absl::string_view text) {
  std::string shown;
  for (const char32_t c : utf8::utf8to32(ValidUtf8(text))) {
    if (c < 0x20 || (c >= 0x7F && c < 0xA0)) {
      absl::StrAppendFormat(&shown, "\\x%02x", std::uint32_t{c});
    } else if ((c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069)) {
      absl::StrAppendFormat(&shown, "\\u%04x", std::uint32_t{c});
    } else {
      utf8::append(c, shown);
    }
  }
  return shown;
}

std::string CsvText(absl::string_view text) {
  std::string cell = Printable(text);
  const auto begins_formula = [](absl::string_view rest) {
    rest = rest.substr(std::min(rest.find_first_not_of(" \""), rest.size()));
    return !rest.empty() && absl::StrContains("=+-@", rest.front());
  };
  // In many locales a spreadsheet splits at semicolons, where our quotes do not protect.
  for (std::size_t at = 0; at != std::string::npos;) {
    if (begins_formula(absl::string_view(cell).substr(at))) cell.insert(at, 1, '\'');
    at = cell.find(';', at);
    if (at != std::string::npos) ++at;
  }
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

std::string CsvNumber(bool known, double number) {
  return known ? absl::StrFormat("%.15g", number) : "";
}

std::string WithPrefix(double amount, absl::string_view unit) {
  absl::string_view prefixes = " kMGTPEZY";
  for (; amount >= 999.5 && prefixes.size() > 1; prefixes.remove_prefix(1)) amount /= 1000;
  const int decimals = amount >= 99.95 || amount == 0 ? 0 : amount >= 9.995 ? 1 : 2;
  return absl::StrFormat("%.*f %s%s", decimals, amount,
                         absl::StripAsciiWhitespace(prefixes.substr(0, 1)), unit);
}

std::string Significant(double number) {
  if (!(number > 0 && number < 99.95)) return absl::StrFormat("%.0f", number);
  const double decimals = std::min(2 - std::floor(std::log10(number * 1.0005)), 6.0);
  return absl::StrFormat("%.*f", static_cast<int>(decimals), number);
}

std::string Percent(double share) {
  return absl::StrFormat("%.*f%%", share >= 0.0005 && share < 0.0095 ? 1 : 0, share * 100);
}

std::string Amount(double amount, absl::string_view unit) {
  if (unit == "s") return Elapsed(amount);
  if (unit == "share") return Percent(amount);
  if (unit == "CPUs") return absl::StrFormat("%.1f CPUs", amount);
  if (unit == "FLOP/byte") return absl::StrCat(Significant(amount), " ", unit);
  return WithPrefix(amount, unit);
}

std::string Elapsed(double seconds) {
  if (seconds < 59.95) return absl::StrFormat("%.1f s", seconds);
  const std::int64_t whole = std::llround(seconds);
  const std::int64_t hours = whole / 3600;
  if (hours == 0) return absl::StrFormat("%d:%02d", whole / 60, whole % 60);
  const std::string rest = absl::StrFormat("%02d:%02d", whole / 60 % 60, whole % 60);
  return hours < 24 ? absl::StrCat(hours, ":", rest)
                    : absl::StrFormat("%d-%02d:%s", hours / 24, hours % 24, rest);
}

}  // namespace rooflined::ctl
