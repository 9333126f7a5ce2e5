#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tablehaul::mssql {

enum class Encrypt : uint8_t { strict, mandatory, optional, off };

enum class Authentication : uint8_t {
  sql,
  kerberos,
  access_token,
  entra,
  entra_cli,
  entra_managed_identity,
  entra_service_principal
};

// Everything needed to connect. docs/sql-server.md lists each setting's spellings.
struct Settings {
  std::string host;
  std::string instance;
  std::optional<uint16_t> port;
  uint16_t browser_port = 1434;
  std::string database;

  Authentication authentication = Authentication::sql;
  std::string user;
  std::optional<std::string> password;
  std::string access_token;
  std::string service_principal_name;

  Encrypt encrypt = Encrypt::mandatory;
  bool trust_server_certificate = false;
  std::string ca_file;
  std::string host_name_in_certificate;

  std::string application_name = "tablehaul";
  bool is_read_only = false;
  std::optional<size_t> packet_size;
  std::chrono::seconds connect_timeout{15};
  std::chrono::seconds query_timeout{0};  // the longest silence; 0 for no limit

  // As a URL without secrets.
  std::string describe() const;
};

// Whether `text` is an mssql:// URL, or a JDBC or ADO.NET connection string.
bool is_endpoint(std::string_view text);

// Refuses a setting that it does not know. No error shows a secret.
Settings parse_endpoint(std::string_view text);

}  // namespace tablehaul::mssql
