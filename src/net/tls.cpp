#include "net/tls.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/error.h"
#include "base/handle.h"
#include "base/quantity.h"
#include "base/system.h"

namespace tablehaul {
namespace {

std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

void trust_certificates(SSL_CTX* context, const std::string& given_file) {
  const std::string file = given_file.empty() ? host_ca_file().value_or("") : given_file;
  if (file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_locations(context, file.c_str(), nullptr) != 1) {
    throw Error(Cause::tls, fmt::format("cannot read certificates from {}: {}", file, openssl_reason()),
                "Give a readable PEM file.");
  }
  if (!given_file.empty())
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

Error handshake_failure(const SSL* ssl, const TlsOptions& options) {
  const long verdict = options.verify ? SSL_get_verify_result(ssl) : X509_V_OK;
  if (verdict == X509_V_OK) {
    return {Cause::tls, fmt::format("the TLS handshake with {} failed: {}", options.host, openssl_reason()),
            "The server must speak TLS 1.2 or later, in the way that the encrypt setting asks for."};
  }
  const bool wrong_name =
      verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  return {Cause::tls,
          fmt::format("the TLS certificate of {} is refused: {}", options.host,
                      X509_verify_cert_error_string(verdict)),
          wrong_name
              ? "Connect by the name in the certificate, or give that name as host_name_in_certificate (for "
                "bcp, -H)."
              : "Add ca_file=PATH for the certificate or its authority, or trust_server_certificate=true "
                "to skip the check. For bcp, those are -J and -u."};
}

}  // namespace

std::optional<std::string> host_ca_file() {
  if (auto file = environment("SSL_CERT_FILE")) return file;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return std::nullopt;
}

// OpenSSL reads and writes one end of a pair of buffers and never blocks; we move the other end's bytes.
struct Tls::State {
  Handle<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_client_method())};
  Handle<SSL, SSL_free> ssl;
  Handle<BIO, BIO_free> wire;
};

Tls::Tls(const TlsOptions& options, Stream& handshake, Stream& transport)
    : state_(std::make_unique<State>()), transport_(transport) {
  SSL_CTX* context = state_->context.get();
  if (context == nullptr) throw Error(Cause::tls, "cannot set up TLS: " + openssl_reason());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  if (!options.allow_version_1_3) SSL_CTX_set_max_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (options.verify) trust_certificates(context, options.ca_file);

  state_->ssl.reset(SSL_new(context));
  SSL* ssl = state_->ssl.get();
  BIO* inner = nullptr;
  BIO* outer = nullptr;
  if (ssl == nullptr || BIO_new_bio_pair(&inner, 64 * kKiB, &outer, 256 * kKiB) != 1) throw std::bad_alloc();
  state_->wire.reset(outer);
  SSL_set_bio(ssl, inner, inner);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), options.host.c_str()) != 1) {
    if (SSL_set1_host(ssl, options.host.c_str()) != 1)
      throw Error(Cause::tls, "the host's name is not valid for TLS");
    SSL_set_tlsext_host_name(ssl, options.host.c_str());
  }
  if (!options.application.empty()) {
    const std::string list = static_cast<char>(options.application.size()) + options.application;
    SSL_set_alpn_protos(ssl, reinterpret_cast<const unsigned char*>(list.data()),
                        static_cast<unsigned>(list.size()));
  }

  ERR_clear_error();
  for (int result = SSL_connect(ssl); result != 1; result = SSL_connect(ssl)) {
    if (SSL_get_error(ssl, result) != SSL_ERROR_WANT_READ) throw handshake_failure(ssl, options);
    send_pending(handshake);
    if (!receive_more(handshake)) {
      throw Error(Cause::tls, fmt::format("{} closed the connection during the TLS handshake", options.host),
                  "Check the encrypt setting: strict needs SQL Server 2022 or Azure SQL.");
    }
  }
  send_pending(handshake);
}

Tls::~Tls() = default;

void Tls::send_pending(Stream& stream) {
  std::string pending(BIO_ctrl_pending(state_->wire.get()), '\0');
  if (pending.empty()) return;
  BIO_read(state_->wire.get(), pending.data(), static_cast<int>(pending.size()));
  stream.write(pending);
}

bool Tls::receive_more(Stream& stream) {
  char* room = nullptr;
  const int size = BIO_nwrite0(state_->wire.get(), &room);
  const size_t count = stream.read({room, static_cast<size_t>(std::max(size, 0))});
  BIO_nwrite(state_->wire.get(), &room, static_cast<int>(count));
  return count > 0;
}

size_t Tls::read(std::span<char> into) {
  while (true) {
    size_t count = 0;
    if (SSL_read_ex(state_->ssl.get(), into.data(), into.size(), &count) == 1) return count;
    const int problem = SSL_get_error(state_->ssl.get(), 0);
    if (problem == SSL_ERROR_ZERO_RETURN) return 0;
    if (problem != SSL_ERROR_WANT_READ) {
      throw Error(Cause::tls, "the TLS connection broke: " + openssl_reason(), "Run it again.",
                  Error::Retry::may_help);
    }
    send_pending(transport_);
    if (!receive_more(transport_)) return 0;
  }
}

void Tls::write(std::string_view bytes) {
  while (!bytes.empty()) {
    size_t count = 0;
    if (SSL_write_ex(state_->ssl.get(), bytes.data(), std::min(bytes.size(), 32 * kKiB), &count) != 1) {
      throw Error(Cause::tls, "the TLS connection broke: " + openssl_reason(), "Run it again.",
                  Error::Retry::may_help);
    }
    send_pending(transport_);
    bytes.remove_prefix(count);
  }
}

std::string Tls::describe() const {
  const SSL* ssl = state_->ssl.get();
  const bool verified = SSL_get_verify_mode(ssl) != SSL_VERIFY_NONE;
  return fmt::format("{}, certificate {}", SSL_get_version(ssl), verified ? "verified" : "not checked");
}

}  // namespace tablehaul
