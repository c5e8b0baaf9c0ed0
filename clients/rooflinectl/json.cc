#include "clients/rooflinectl/json.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <google/protobuf/util/json_util.h>

#include "clients/rooflinectl/escaping.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {

std::string ToJson(const google::protobuf::Message& message, bool one_line) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = !one_line;
  options.preserve_proto_field_names = true;
  std::string json;
  // It fails only for an Any of unknown type, and we have none.
  (void)google::protobuf::util::MessageToJsonString(message, &json, options);
  return one_line ? json + "\n" : json;
}

absl::Status FromJson(absl::string_view json, const std::string& origin,
                      google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &message, options);
  if (status.ok()) return absl::OkStatus();
  const std::string problem(status.message());
  return absl::InvalidArgumentError(absl::StrCat(
      origin, " is not rooflinectl's JSON (", Printable(problem.substr(0, problem.find('\n'))),
      "); save that of 'job ID --json' or 'run --json --output FILE', in UTF-8"));
}

absl::StatusOr<std::string> ReadJsonFile(const std::string& path) {
  // A job takes about 4 kB for each node.
  const auto text = ReadWholeFile(path, /*most_bytes=*/256 << 20);
  if (!text.ok()) return WithRemedy(text.status(), "check its path and its permissions");
  return std::string(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
}

}  // namespace rooflined::ctl
