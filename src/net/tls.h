#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/stream.h"

namespace tablehaul {

// The host's bundle of trusted certificates: SSL_CERT_FILE, or the one that its distribution keeps.
std::optional<std::string> host_ca_file();

struct TlsOptions {
  std::string host;         // the name that the certificate must carry
  bool verify = true;       // false accepts any certificate
  std::string ca_file;      // trusted instead of the host's bundle; may be the server's own certificate
  std::string application;  // the ALPN protocol, if any
  bool allow_version_1_3 = true;
};

// The client side of TLS over any stream.
class Tls final : public Stream {
 public:
  // The handshake goes over `handshake`, and everything after it over `transport`.
  Tls(const TlsOptions& options, Stream& handshake, Stream& transport);
  ~Tls() override;

  size_t read(std::span<char> into) override;
  void write(std::string_view bytes) override;

  std::string describe() const;

 private:
  struct State;

  void send_pending(Stream& stream);
  bool receive_more(Stream& stream);

  std::unique_ptr<State> state_;
  Stream& transport_;
};

}  // namespace tablehaul
