#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/status/statusor.h>

// MUNGE credentials, by which callers over TCP prove their uid. Each node's munged refuses one that
// it has seen, but knows nothing of the others'. So a credential names the node that it is for.
namespace rooflined {

// The key in a call's metadata.
inline constexpr const char* kCredentialKey = "munge-credential";

// Good for one call. An empty `munge_socket` means MUNGE's default.
absl::StatusOr<std::string> MakeCredential(const std::string& munge_socket,
                                           const std::string& node);

// Returns who made it, if it is for one of `names`.
absl::StatusOr<uid_t> CheckCredential(const std::string& munge_socket,
                                      const std::string& credential,
                                      const std::vector<std::string>& names);

}  // namespace rooflined
