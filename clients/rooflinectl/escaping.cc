#include "clients/rooflinectl/escaping.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>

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

}  // namespace rooflined::ctl
