#include "db/mssql/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "db/mssql/connection_string.h"
#include "net/socket.h"

namespace tablehaul::mssql {
namespace {

constexpr std::string_view kJdbcPrefix = "jdbc:sqlserver://";

// "Initial Catalog", "initial_catalog" and "initialCatalog" are one name.
std::string plain_name(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return plain;
}

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::any_of(std::views::split(names, ' '),
                             [&](auto known) { return std::string_view(known) == name; });
}

// One setting's value, read as whatever the setting takes.
struct Value {
  const std::string& name;
  const std::string& text;

  [[noreturn]] void refuse(std::string_view expected) const {
    throw Error(Cause::usage, fmt::format("the connection setting {} takes {}", name, expected));
  }

  bool boolean() const {
    const std::optional<bool> value = parse_boolean(text);
    if (!value) refuse("true or false");
    return *value;
  }

  uint64_t number(uint64_t least, uint64_t most) const {
    const std::optional<uint64_t> value = parse_unsigned(text);
    if (!value || *value < least || *value > most) refuse(fmt::format("a number from {} to {}", least, most));
    return *value;
  }

  uint16_t port() const { return static_cast<uint16_t>(number(1, UINT16_MAX)); }
  std::chrono::seconds seconds() const {
    return std::chrono::seconds(text == "-1" ? 0 : number(0, INT32_MAX));
  }
};

// [tcp:]host[\instance][,port or :port]
void set_address(Settings& settings, std::string_view address) {
  const std::string lower = to_lower(address);
  if (lower.starts_with("np:") || lower.starts_with("lpc:") || lower.starts_with("(localdb)")) {
    throw Error(Cause::usage, "only TCP connections to SQL Server are possible",
                "Give the server as host,port.");
  }
  if (lower.starts_with("tcp:")) address.remove_prefix(4);
  const HostAndPort split = split_host_and_port(address);
  const size_t backslash = split.host.find('\\');
  settings.host = split.host.substr(0, backslash);
  if (settings.host == "." || to_lower(settings.host) == "(local)") settings.host = "localhost";
  if (backslash != std::string::npos) settings.instance = split.host.substr(backslash + 1);
  if (split.port) settings.port = split.port;
}

Encrypt read_encrypt(const Value& value) {
  const std::string word = to_lower(value.text);
  if (word == "strict") return Encrypt::strict;
  if (is_among(word, "mandatory true yes")) return Encrypt::mandatory;
  if (is_among(word, "optional false no")) return Encrypt::optional;
  if (word != "off") value.refuse("strict, mandatory, optional or off");
  return Encrypt::off;
}

Authentication read_authentication(const Value& value) {
  const std::string word = plain_name(value.text);
  if (is_among(word, "sql sqlpassword notspecified")) return Authentication::sql;
  if (word == "kerberos") return Authentication::kerberos;
  if (word == "accesstoken") return Authentication::access_token;
  if (is_among(word, "entra activedirectorydefault activedirectoryworkloadidentity"))
    return Authentication::entra;
  if (is_among(word, "entracli activedirectoryazcli")) return Authentication::entra_cli;
  if (is_among(word, "entramanagedidentity activedirectorymanagedidentity activedirectorymsi")) {
    return Authentication::entra_managed_identity;
  }
  if (is_among(word, "entraserviceprincipal activedirectoryserviceprincipal"))
    return Authentication::entra_service_principal;
  value.refuse(
      "sql, kerberos, access_token, entra, entra_cli, entra_managed_identity or entra_service_principal");
}

struct Rule {
  std::string_view names;
  void (*apply)(Settings&, const Value&);
};

const std::vector<Rule>& rules() {
  static const std::vector<Rule> kRules{
      {"server datasource address addr networkaddress servername",
       [](auto& s, auto& v) { set_address(s, v.text); }},
      {"port portnumber", [](auto& s, auto& v) { s.port = v.port(); }},
      {"instance instancename", [](auto& s, auto& v) { s.instance = v.text; }},
      {"browserport", [](auto& s, auto& v) { s.browser_port = v.port(); }},
      {"database databasename initialcatalog", [](auto& s, auto& v) { s.database = v.text; }},
      {"user userid uid username msiclientid", [](auto& s, auto& v) { s.user = v.text; }},
      {"password pwd", [](auto& s, auto& v) { s.password = v.text; }},
      {"accesstoken", [](auto& s, auto& v) { s.access_token = v.text; }},
      {"authentication", [](auto& s, auto& v) { s.authentication = read_authentication(v); }},
      {"integratedsecurity trustedconnection",
       [](auto& s, auto& v) {
         if (to_lower(v.text) == "sspi" || v.boolean()) s.authentication = Authentication::kerberos;
       }},
      {"authenticationscheme",
       [](auto& /*s*/, auto& v) {
         if (to_lower(v.text) == "ntlm") v.refuse("JavaKerberos here, since NTLM is not supported");
       }},
      {"serverspn", [](auto& s, auto& v) { s.service_principal_name = v.text; }},
      {"encrypt", [](auto& s, auto& v) { s.encrypt = read_encrypt(v); }},
      {"trustservercertificate", [](auto& s, auto& v) { s.trust_server_certificate = v.boolean(); }},
      {"cafile servercertificate", [](auto& s, auto& v) { s.ca_file = v.text; }},
      {"truststore",
       [](auto& /*s*/, auto& v) { v.refuse("no Java key store here: give a PEM file as ca_file"); }},
      {"hostnameincertificate", [](auto& s, auto& v) { s.host_name_in_certificate = v.text; }},
      {"applicationname app", [](auto& s, auto& v) { s.application_name = v.text; }},
      {"applicationintent",
       [](auto& s, auto& v) {
         s.is_read_only = plain_name(v.text) == "readonly";
         if (!s.is_read_only && plain_name(v.text) != "readwrite") v.refuse("ReadOnly or ReadWrite");
       }},
      {"packetsize", [](auto& s, auto& v) { s.packet_size = v.number(512, 32'768); }},
      {"connecttimeout connectiontimeout logintimeout timeout",
       [](auto& s, auto& v) { s.connect_timeout = v.seconds(); }},
      {"querytimeout commandtimeout", [](auto& s, auto& v) { s.query_timeout = v.seconds(); }},
      {"columnencryptionsetting",
       [](auto& /*s*/, auto& v) {
         if (to_lower(v.text) != "disabled")
           v.refuse("only Disabled, since Always Encrypted is not supported");
       }},
      // These tune other drivers, and change nothing that we read.
      {"multipleactiveresultsets marsconnection multisubnetfailover persistsecurityinfo pooling minpoolsize "
       "maxpoolsize "
       "connectionlifetime loadbalancetimeout connectretrycount connectretryinterval enlist workstationid "
       "wsid "
       "transparentnetworkipresolution sendstringparametersasunicode selectmethod responsebuffering "
       "sockettimeout "
       "sendtimeasdatetime lastupdatecount xopenstates driver provider",
       [](auto& /*s*/, auto& /*v*/) {}},
  };
  return kRules;
}

void apply(Settings& settings, const NamedValues& values) {
  refuse_stray_secrets(values);
  for (size_t index = 0; index < values.size(); ++index) {
    const auto& [name, text] = values[index];
    const std::string plain = plain_name(name);
    const auto rule =
        std::ranges::find_if(rules(), [&](const Rule& known) { return is_among(plain, known.names); });
    if (rule == rules().end()) {
      throw Error(Cause::usage,
                  may_be_part_of_secret(values, index)
                      ? "a connection setting is not known, and may be the rest of a password"
                      : fmt::format("the connection setting '{}' is not known", name),
                  "docs/sql-server.md lists the settings.");
    }
    rule->apply(settings, {.name = name, .text = text});
  }
}

}  // namespace

std::string Settings::describe() const {
  const bool names_login = authentication == Authentication::sql && !user.empty();
  return fmt::format("mssql://{}{}{}{}/{}", names_login ? user + "@" : "",
                     host.contains(':') ? "[" + host + "]" : host, instance.empty() ? "" : "\\" + instance,
                     port ? fmt::format(":{}", *port) : "", database);
}

bool is_endpoint(std::string_view text) {
  if (const auto scheme = scheme_of(text)) return is_among(*scheme, "mssql sqlserver jdbc:sqlserver");
  if (text.contains('/') && !text.contains(';')) return false;  // a folder such as server=db1/
  return std::ranges::any_of(std::views::split(text, ';'), [](auto piece) {
    const std::string_view setting(piece);
    return setting.contains('=') &&
           is_among(plain_name(setting.substr(0, setting.find('='))), rules().front().names);
  });
}

Settings parse_endpoint(std::string_view text) {
  Settings settings;
  if (to_lower(text).starts_with(kJdbcPrefix)) {
    text.remove_prefix(kJdbcPrefix.size());
    const std::string_view address = text.substr(0, text.find(';'));
    apply(settings, {{"server", std::string(address)}});
    apply(settings, split_connection_string(text.substr(address.size())));
  } else if (scheme_of(text)) {
    const DatabaseUrl url = parse_database_url(text);
    set_address(settings, url.address);
    settings.user = url.user;
    settings.password = url.password;
    settings.database = url.database;
    apply(settings, url.settings);
  } else {
    apply(settings, split_connection_string(text));
  }
  if (settings.host.empty()) {
    throw Error(Cause::usage, "the SQL Server endpoint names no host",
                "Write it as mssql://user@host:port/database.");
  }
  if (!settings.access_token.empty()) settings.authentication = Authentication::access_token;
  return settings;
}

}  // namespace tablehaul::mssql
