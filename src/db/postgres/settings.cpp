#include "db/postgres/settings.h"

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/error.h"
#include "base/handle.h"
#include "base/system.h"
#include "base/url.h"
#include "net/socket.h"
#include "net/tls.h"

namespace tablehaul::postgres {
namespace {

// libpq's keywords, with the values that the environment gives them.
std::map<std::string, std::string> libpq_defaults() {
  const Handle<PQconninfoOption, PQconninfoFree> options(PQconndefaults());
  if (!options)
    throw Error(Cause::usage, "libpq cannot read its defaults", "Check the PG* environment variables.");
  std::map<std::string, std::string> defaults;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    defaults[option->keyword] = option->val == nullptr ? "" : option->val;
  }
  return defaults;
}

bool is_this_machine(std::string_view hosts) {
  return std::ranges::all_of(std::views::split(hosts, ','), [](auto piece) {
    const std::string_view host(piece);
    const bool is_loopback =
        host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos;
    return host.empty() || host[0] == '/' || host[0] == '@' || host == "localhost" || host == "::1" ||
           is_loopback;
  });
}

void require_trusted_certificate(Settings& settings) {
  const bool is_chosen = settings.keywords.contains("sslmode") || environment("PGSSLMODE") ||
                         settings.effective("sslmode") != "prefer";
  const bool is_local =
      is_this_machine(settings.effective("host")) && is_this_machine(settings.effective("hostaddr"));
  if (!is_chosen && !is_local) settings.keywords["sslmode"] = "verify-full";

  std::error_code ignored;
  const bool has_own_roots =
      !settings.effective("sslrootcert").empty() ||
      std::filesystem::exists(environment("HOME").value_or("") + "/.postgresql/root.crt", ignored);
  if (settings.effective("sslmode") == "verify-full" && !has_own_roots) {
    settings.keywords["sslrootcert"] = host_ca_file().value_or("system");
  }
}

}  // namespace

std::string Settings::effective(const std::string& keyword) const {
  const auto given = keywords.find(keyword);
  return given != keywords.end() ? given->second : libpq_defaults()[keyword];
}

std::string Settings::describe() const {
  return fmt::format("{}://{}@{}:{}/{}", is_redshift ? "redshift" : "postgres", effective("user"),
                     effective("host"), effective("port"), effective("dbname"));
}

// We split the URL ourselves because libpq's errors quote it, password and all.
Settings parse_endpoint(std::string_view url) {
  const DatabaseUrl parsed = parse_database_url(url);
  std::string hosts;
  std::string ports;
  for (const auto piece : std::views::split(parsed.address, ',')) {
    const HostAndPort address = split_host_and_port(std::string_view(piece));
    const std::string_view comma = piece.begin() == parsed.address.begin() ? "" : ",";
    hosts.append(comma).append(address.host);
    ports.append(comma).append(address.port ? std::to_string(*address.port) : "");
  }
  Settings settings;
  settings.keywords = {{"host", hosts},
                       {"port", ports},
                       {"user", parsed.user},
                       {"password", parsed.password.value_or("")},
                       {"dbname", parsed.database},
                       {"fallback_application_name", "tablehaul"},
                       {"keepalives_idle", std::to_string(kKeepAlive.count())},
                       {"keepalives_interval", "10"},
                       {"keepalives_count", "6"}};
  for (size_t index = 0; index < parsed.settings.size(); ++index) {
    const auto& [name, value] = parsed.settings[index];
    if (!libpq_defaults().contains(name)) {
      throw Error(Cause::usage,
                  may_be_part_of_secret(parsed.settings, index)
                      ? "a connection setting is not known to libpq, and may be the rest of a password"
                      : fmt::format("libpq has no connection setting '{}'", name));
    }
    settings.keywords[name] = value;
  }
  std::erase_if(settings.keywords, [](const auto& keyword) { return keyword.second.empty(); });
  settings.keywords["client_encoding"] = "UTF8";
  settings.is_redshift = scheme_of(url) == "redshift";
  if (settings.is_redshift) settings.keywords.insert({{"port", "5439"}, {"gssencmode", "disable"}});
  require_trusted_certificate(settings);
  return settings;
}

}  // namespace tablehaul::postgres
