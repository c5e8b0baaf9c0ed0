#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

namespace google::protobuf {
class Message;
}

// The protobuf JSON mapping, with the field names of the .proto files.
namespace rooflined::ctl {

// It ends in a newline.
std::string ToJson(const google::protobuf::Message& message, bool one_line = false);

// Fields that a later version has added are skipped. Errors call the text `origin`.
absl::Status FromJson(absl::string_view json, const std::string& origin,
                      google::protobuf::Message& message);

// Without a byte-order mark.
absl::StatusOr<std::string> ReadJsonFile(const std::string& path);

}  // namespace rooflined::ctl
