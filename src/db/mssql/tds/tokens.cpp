#include "db/mssql/tds/tokens.h"

#include <fmt/format.h>

#include <algorithm>

namespace tablehaul::tds {

Done read_done(Cursor& in) {
  constexpr uint16_t kMore = 0x001;
  constexpr uint16_t kErrorOrServerError = 0x102;
  constexpr uint16_t kCountIsValid = 0x010;
  constexpr uint16_t kAttention = 0x020;
  constexpr uint16_t kSelect = 0xC1;
  const auto status = in.number<uint16_t>();
  const auto statement = in.number<uint16_t>();
  const auto rows = in.number<uint64_t>();
  return {.has_more = (status & kMore) != 0,
          .has_failed = (status & kErrorOrServerError) != 0,
          .was_cancelled = (status & kAttention) != 0,
          .rows = (status & kCountIsValid) != 0 ? std::optional(rows) : std::nullopt,
          .is_select_of_none = statement == kSelect && rows == 0};
}

ServerMessage read_server_message(Cursor& in) {
  MemoryCursor body(in.counted_bytes<uint16_t>());
  const auto number = body.number<int32_t>();
  body.take(2);  // state and severity
  return {.number = number, .text = body.text<uint16_t>()};
}

Error server_error(const std::vector<ServerMessage>& errors) {
  std::string message = "the server says:";
  for (const ServerMessage& error : errors)
    message += fmt::format(" {} (error {})", error.text, error.number);
  const auto has = [&](std::initializer_list<int32_t> numbers) {
    return std::ranges::find_first_of(errors, numbers, {}, &ServerMessage::number) != errors.end();
  };
  if (has({4060, 911})) {
    return {Cause::permission, message, "Check the database's name, and that the login has a user in it.",
            Error::Retry::may_help};
  }
  if (has({229, 230, 262, 297, 300, 916, 1088, 2760, 4834}))
    return {Cause::permission, message, "Ask for that permission."};
  if (has({207, 208})) return {Cause::missing, message, "Check the name, its schema and the database."};
  if (has({3952, 41332})) return {Cause::server, message, "Pass --isolation read-committed."};
  if (has({233, 997, 1204, 1205, 1222, 4221, 10060, 10928, 10929, 40143, 40197, 40501, 40540, 40613, 42108,
           42109, 49918, 49919, 49920})) {
    return {Cause::server, message, "This usually passes: run it again.", Error::Retry::may_help};
  }
  return {Cause::server, message};
}

void skip_token(Token token, Cursor& in) {
  switch (token) {
    case Token::return_status: in.number<int32_t>(); return;
    case Token::table_names:
    case Token::column_sources:
    case Token::order:
    case Token::info:
    case Token::environment_change: in.counted_bytes<uint16_t>(); return;
    case Token::session_state: in.counted_bytes<uint32_t>(); return;
    default:
      throw malformed(fmt::format("the token 0x{:02X} is not expected here", static_cast<uint8_t>(token)));
  }
}

}  // namespace tablehaul::tds
