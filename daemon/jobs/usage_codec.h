#pragma once

#include "daemon/sampling/usage.h"
#include "rooflined/store/v1/checkpoint.pb.h"

namespace rooflined {

// Sums go by name, so the enums may change and an old checkpoint still reads.
store::v1::Usage EncodeUsage(Usage usage);
Usage DecodeUsage(const store::v1::Usage& stored);

}  // namespace rooflined
