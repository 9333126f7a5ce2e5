#pragma once

// The payloads that a client sends, and the answers to those of a login.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/mssql/tds/tokens.h"

namespace tablehaul::tds {

enum class Encryption : uint8_t { login_only = 0, on = 1, not_supported = 2, required = 3 };

struct Prelogin {
  Encryption encryption = Encryption::on;
  bool wants_token = false;  // from a client: it has one; from a server: the login must echo this
};

std::string encode_prelogin(const Prelogin& prelogin, const std::string& instance);
Prelogin decode_prelogin(std::string_view payload);

struct Login {
  bool is_strict = false;  // TDS 8.0
  size_t packet_size = 0;
  std::string client_host;
  std::string application;
  std::string server;
  std::string database;
  bool is_read_only = false;
  // One of: a user and password, a Kerberos token, an Entra access token.
  std::string user;
  std::string password;
  std::string kerberos_token;
  std::string access_token;
  bool echo_wants_token = false;
};

std::string encode_login(const Login& login);

struct Redirect {
  std::string host;
  uint16_t port = 0;
};

// What the replies to a login have said so far.
struct LoginReply {
  std::optional<std::string> server_version;  // set once the login is accepted
  std::optional<size_t> packet_size;
  std::optional<Redirect> redirect;
  std::string database;
  std::string kerberos_token;
  std::vector<ServerMessage> errors;
};

// Adds one token to `reply`.
void read_login_token(Cursor& in, LoginReply& reply);

// `transaction` is the descriptor of the open one, or 0.
std::string encode_sql_batch(std::string_view sql, uint64_t transaction);

}  // namespace tablehaul::tds
