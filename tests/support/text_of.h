#pragma once

#include <string>

#include <absl/strings/ascii.h>
#include <google/protobuf/text_format.h>

namespace rooflined::test {

// On one line. Current releases of Protobuf make their own debug strings vary on purpose.
inline std::string TextOf(const google::protobuf::Message& message) {
  std::string text;
  if (!google::protobuf::TextFormat::PrintToString(message, &text)) return "unprintable";
  for (char& each : text) each = each == '\n' ? ' ' : each;
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

}  // namespace rooflined::test
