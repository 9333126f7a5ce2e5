#include "store/probe.h"

#include "base/system.h"
#include "base/url.h"
#include "net/socket.h"

namespace tablehaul {

void probe_endpoint(const std::string& endpoint, const std::string& accepted_login, const StepReport& report,
                    const std::stop_token& stop, const std::function<void()>& request) {
  const bool is_encrypted = scheme_of(endpoint) == "https";
  const HostAndPort address = split_host_and_port(parse_database_url(endpoint).address);
  // As libcurl reads them.
  const bool has_proxy = environment("all_proxy") || environment("ALL_PROXY") ||
                         (is_encrypted ? environment("https_proxy") || environment("HTTPS_PROXY")
                                       : environment("http_proxy").has_value());
  if (!has_proxy) {
    const Socket socket(address.host, address.port.value_or(is_encrypted ? 443 : 80),
                        deadline_after(std::chrono::seconds(15)), stop, report);
  }
  // Any answer from the store proves TLS, and any but a refusal of the key proves the login.
  const auto report_login = [&] {
    report(Cause::tls, is_encrypted ? "certificate verified" : "not used: the endpoint is http");
    report(Cause::login, accepted_login);
  };
  try {
    request();
  } catch (const Error& failure) {
    if (failure.cause() > Cause::login && failure.cause() != Cause::interrupted) report_login();
    throw;
  }
  report_login();
}

}  // namespace tablehaul
