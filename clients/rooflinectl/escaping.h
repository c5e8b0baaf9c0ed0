#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace rooflined::ctl {

// Bytes that are not UTF-8 become U+FFFD. Protobuf refuses a whole message for one of them.
std::string ValidUtf8(absl::string_view bytes);

// Other people's text, with an escape such as \x1b for each character that a terminal would obey or
// that would turn the text around.
std::string Printable(absl::string_view text);

// One cell of CSV, which no spreadsheet takes for a formula.
std::string CsvText(absl::string_view text);

// Empty unless `known`.
std::string CsvNumber(bool known, double number);

}  // namespace rooflined::ctl
