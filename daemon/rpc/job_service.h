#pragma once

#include <sys/types.h>

#include <memory>

#include "daemon/rpc/backend.h"

namespace grpc {
class Service;
}

namespace rooflined {

// JobService as one user sees it.
std::unique_ptr<grpc::Service> MakeJobService(const Backend& backend, uid_t caller);

}  // namespace rooflined
