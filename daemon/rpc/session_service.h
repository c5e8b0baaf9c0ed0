#pragma once

#include <sys/types.h>

#include <memory>

#include "daemon/rpc/backend.h"

namespace grpc {
class Service;
}

namespace rooflined {

// For the calls of one user.
std::unique_ptr<grpc::Service> MakeSessionService(const Backend& backend, uid_t caller);

}  // namespace rooflined
