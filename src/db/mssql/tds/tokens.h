#pragma once

// The tokens of a reply, other than columns and rows.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/mssql/tds/wire.h"

namespace tablehaul::tds {

enum class Token : uint8_t {
  return_status = 0x79,
  columns = 0x81,
  table_names = 0xA4,
  column_sources = 0xA5,
  order = 0xA9,
  error = 0xAA,
  info = 0xAB,
  login_accepted = 0xAD,
  features_accepted = 0xAE,
  row = 0xD1,
  row_with_null_bitmap = 0xD2,
  environment_change = 0xE3,
  session_state = 0xE4,
  sspi = 0xED,
  done = 0xFD,
  done_procedure = 0xFE,
  done_in_procedure = 0xFF,
};

inline bool is_done(Token token) { return token >= Token::done; }

// The end of one statement.
struct Done {
  static constexpr size_t kSize = 12;

  bool has_more = false;
  bool has_failed = false;
  bool was_cancelled = false;
  std::optional<uint64_t> rows;
  bool is_select_of_none = false;  // by its count, even if NOCOUNT has marked that as not valid
};

Done read_done(Cursor& in);

struct ServerMessage {
  int32_t number = 0;
  std::string text;
};

// The body of an ERROR token.
ServerMessage read_server_message(Cursor& in);

// The failure that the server's errors amount to, in its own words.
Error server_error(const std::vector<ServerMessage>& errors);

// Passes over a token that carries nothing that we use, and refuses an unknown one.
void skip_token(Token token, Cursor& in);

}  // namespace tablehaul::tds
