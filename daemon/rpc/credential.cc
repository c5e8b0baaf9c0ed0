#include "daemon/rpc/credential.h"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace rooflined {
namespace {

using Context = std::unique_ptr<munge_ctx, decltype(&munge_ctx_destroy)>;
using Buffer = std::unique_ptr<void, decltype(&std::free)>;

Context NewContext(const std::string& socket) {
  Context context(munge_ctx_create(), munge_ctx_destroy);
  if (!socket.empty()) munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket.c_str());
  return context;
}

// The prefix keeps out credentials that were made for Slurm or another service.
std::string PayloadFor(const std::string& node) { return "rooflined.v1 " + node; }

}  // namespace

absl::StatusOr<std::string> MakeCredential(const std::string& munge_socket,
                                           const std::string& node) {
  const Context context = NewContext(munge_socket);
  const std::string payload = PayloadFor(node);
  char* credential = nullptr;
  const munge_err_t error =
      munge_encode(&credential, context.get(), payload.data(), static_cast<int>(payload.size()));
  const Buffer owner(credential, std::free);
  if (error == EMUNGE_SUCCESS) return credential;
  return absl::FailedPreconditionError(
      absl::StrCat("MUNGE gave no credential (", munge_ctx_strerror(context.get()),
                   "); start munged on this host, or set grpc.munge_socket"));
}

absl::StatusOr<uid_t> CheckCredential(const std::string& munge_socket,
                                      const std::string& credential,
                                      const std::vector<std::string>& names) {
  const Context context = NewContext(munge_socket);
  void* payload = nullptr;
  int size = 0;
  uid_t uid = 0;
  const munge_err_t error =
      munge_decode(credential.c_str(), context.get(), &payload, &size, &uid, nullptr);
  const Buffer owner(payload, std::free);
  if (error == EMUNGE_SOCKET) {
    return absl::FailedPreconditionError(
        "the node cannot reach its munged; start that, or set grpc.munge_socket there");
  }
  if (error != EMUNGE_SUCCESS) {
    return absl::UnauthenticatedError(
        absl::StrCat("MUNGE refused the credential (", munge_strerror(error),
                     "); each call needs a new one, from a host with the same key and time"));
  }
  const absl::string_view text(static_cast<const char*>(payload), size);
  for (const std::string& name : names) {
    if (absl::EqualsIgnoreCase(text, PayloadFor(name))) return uid;
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the credential was made for another node than '", names.front(),
                   "'; ask for this node by that name, or set jobs.node_name on it"));
}

}  // namespace rooflined
