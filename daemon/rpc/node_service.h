#pragma once

#include <sys/types.h>

#include <memory>

#include "daemon/rpc/backend.h"

namespace grpc {
class Service;
}

namespace rooflined {

// Each stream holds a thread.
inline constexpr int kMaxStreamsPerUser = 16;

// NodeService as one user sees it.
std::unique_ptr<grpc::Service> MakeNodeService(const Backend& backend, uid_t caller);

}  // namespace rooflined
