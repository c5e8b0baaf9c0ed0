#pragma once

#include <string>

#include "rooflined/v1/node.pb.h"

namespace rooflined::ctl {

// The protobuf JSON mapping, with the field names of the .proto files. It ends in a newline.
std::string ToJson(const google::protobuf::Message& message, bool one_line = false);

// The lines that open a report. They say first if the node is simulated.
std::string NodeHeading(const v1::Node& node);

}  // namespace rooflined::ctl
