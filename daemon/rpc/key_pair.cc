#include "daemon/rpc/key_pair.h"

#include <openssl/pem.h>

#include <memory>

#include <absl/strings/str_cat.h>

#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined {
namespace {

template <class T>
auto Parse(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
           void (*release)(T*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  // With none at all, OpenSSL would ask on the terminal.
  std::string passphrase;
  return std::unique_ptr<T, void (*)(T*)>(read(input.get(), nullptr, nullptr, passphrase.data()),
                                          release);
}

}  // namespace

absl::StatusOr<KeyPair> ReadKeyPair(const TcpSettings& settings) {
  const auto certificate = ReadWholeFile(settings.certificate);
  if (!certificate.ok()) return WithRemedy(certificate.status(), "check grpc.certificate");
  const auto key = ReadWholeFile(settings.private_key);
  if (!key.ok()) return WithRemedy(key.status(), "check grpc.private_key");

  const auto x509 = Parse(*certificate, PEM_read_bio_X509, X509_free);
  const auto secret = Parse(*key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (x509 && secret && X509_check_private_key(x509.get(), secret.get()) == 1)
    return KeyPair{*certificate, *key};
  return absl::InvalidArgumentError(
      absl::StrCat("cannot serve TLS with ", settings.certificate, " and ", settings.private_key,
                   "; give a certificate and its own key, both in PEM, with no passphrase"));
}

}  // namespace rooflined
