#include "db/mssql/tds/requests.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <bit>

#include "base/text.h"

namespace tablehaul::tds {
namespace {

enum class Option : uint8_t {
  version = 0,
  encryption = 1,
  instance = 2,
  thread = 3,
  mars = 4,
  wants_token = 6,
  end = 0xFF
};
enum class Feature : uint8_t { access_token = 0x02, utf8 = 0x0A, end = 0xFF };

constexpr uint32_t kTds74 = 0x74000004;
constexpr uint32_t kTds80 = 0x08000000;

// LOGIN7 has a fixed part, in which each variable field has an offset and a length, and then their data.
class LoginBuilder {
 public:
  template <class T>
  void add_number(T value) {
    append_number(fixed_, value);
  }

  // Returns where the bytes are in the message.
  size_t add_field(std::string_view bytes, size_t length) {
    const size_t offset = size();
    add_number(static_cast<uint16_t>(offset));
    add_number(static_cast<uint16_t>(std::min<size_t>(length, UINT16_MAX)));
    data_ += bytes;
    return offset;
  }

  void add_text(std::string_view what, std::string_view text, bool scramble = false) {
    std::string units = to_utf16(text);
    if (units.size() > 256)
      throw Error(Cause::usage, fmt::format("the {} is longer than 128 characters", what));
    for (char& byte : units) {
      if (scramble) byte = static_cast<char>(std::rotl(static_cast<uint8_t>(byte), 4) ^ 0xA5);
    }
    add_field(units, units.size() / 2);
  }

  // `pointer` is the place of the field that says where the features are.
  std::string finish(size_t pointer, std::string_view features) const {
    std::string message = fixed_ + data_;
    store(&message[pointer], static_cast<uint32_t>(message.size()));
    message += features;
    store(message.data(), static_cast<uint32_t>(message.size()));
    return message;
  }

 private:
  size_t size() const { return 94 + data_.size(); }

  std::string fixed_;
  std::string data_;
};

std::string encode_features(const Login& login) {
  std::string features;
  if (!login.access_token.empty()) {
    constexpr uint8_t kTokenInHand = 1 << 1;
    const std::string token = to_utf16(login.access_token);
    append_number(features, Feature::access_token);
    append_number(features, static_cast<uint32_t>(token.size() + 5));
    append_number<uint8_t>(features, kTokenInHand | (login.echo_wants_token ? 1 : 0));
    append_number(features, static_cast<uint32_t>(token.size()));
    features += token;
  }
  // Without this, the server converts UTF-8 columns to a code page, and loses characters.
  append_number(features, Feature::utf8);
  append_number<uint32_t>(features, 0);
  append_number(features, Feature::end);
  return features;
}

void read_environment_change(MemoryCursor body, LoginReply& reply) {
  constexpr uint8_t kDatabase = 1;
  constexpr uint8_t kPacketSize = 4;
  constexpr uint8_t kRouting = 20;
  const auto kind = body.number<uint8_t>();
  if (kind == kDatabase) reply.database = body.text<uint8_t>();
  if (kind == kPacketSize) {
    reply.packet_size = parse_unsigned(body.text<uint8_t>());
    if (reply.packet_size < 512U || reply.packet_size > 65'535U)
      throw malformed("the packet size is impossible");
  }
  if (kind == kRouting) {
    MemoryCursor route(body.counted_bytes<uint16_t>());
    if (route.number<uint8_t>() != 0) throw malformed("a redirect is not to a TCP port");
    const auto port = route.number<uint16_t>();
    reply.redirect = {.host = route.text<uint16_t>(), .port = port};
  }
}

std::string read_server_version(MemoryCursor body) {
  body.take(1);
  const uint32_t protocol = std::byteswap(body.number<uint32_t>());
  // Before 7.3 the date and time types arrive as strings, and before 7.2 the tokens differ.
  if (protocol >> 24 < 0x73 && protocol != kTds80) {
    throw Error(Cause::protocol, "the server speaks a TDS version before 7.3",
                "SQL Server 2008 or later is needed.");
  }
  const std::string name = body.text<uint8_t>();
  const auto major = body.number<uint8_t>();
  const auto minor = body.number<uint8_t>();
  return fmt::format("{} {}.{}.{}", name.substr(0, name.find('\0')), major, minor,
                     std::byteswap(body.number<uint16_t>()));
}

}  // namespace

std::string encode_prelogin(const Prelogin& prelogin, const std::string& instance) {
  std::vector<std::pair<Option, std::string>> options{
      {Option::version, std::string("\x09\0\0\0\0\0", 6)},
      {Option::encryption, {static_cast<char>(prelogin.encryption)}},
      {Option::instance, instance + '\0'},
      {Option::thread, std::string(4, '\0')},
      {Option::mars, {'\0'}}};
  if (prelogin.wants_token) options.emplace_back(Option::wants_token, "\x01");
  std::string table;
  std::string data;
  for (const auto& [option, value] : options) {
    append_number(table, option);
    append_number(table, std::byteswap(static_cast<uint16_t>(5 * options.size() + 1 + data.size())));
    append_number(table, std::byteswap(static_cast<uint16_t>(value.size())));
    data += value;
  }
  append_number(table, Option::end);
  return table + data;
}

Prelogin decode_prelogin(std::string_view payload) {
  Prelogin prelogin{.encryption = Encryption::not_supported};
  MemoryCursor table(payload);
  for (auto option = table.number<Option>(); option != Option::end; option = table.number<Option>()) {
    MemoryCursor data(payload);
    data.take(std::byteswap(table.number<uint16_t>()));
    MemoryCursor value(data.take(std::byteswap(table.number<uint16_t>())));
    if (option == Option::encryption)
      prelogin.encryption = static_cast<Encryption>(value.number<uint8_t>() & 3);
    if (option == Option::wants_token) prelogin.wants_token = value.number<uint8_t>() == 1;
  }
  return prelogin;
}

std::string encode_login(const Login& login) {
  constexpr uint8_t kDatabaseMustExist = 0xE0;  // and report changes of database and language
  constexpr uint8_t kOdbcDefaults = 0x03;       // ANSI settings, and no TEXTSIZE that would cut long values
  constexpr uint8_t kIntegratedSecurity = 0x80;
  constexpr uint8_t kReadOnlyIntent = 0x20;
  constexpr uint8_t kAnyCollationAndFeatures = 0x18;
  LoginBuilder out;
  out.add_number<uint32_t>(0);  // the size
  out.add_number(login.is_strict ? kTds80 : kTds74);
  out.add_number(static_cast<uint32_t>(login.packet_size));
  out.add_number<uint32_t>(0);  // our version
  out.add_number(static_cast<uint32_t>(::getpid()));
  out.add_number<uint32_t>(0);  // connection
  out.add_number(kDatabaseMustExist);
  out.add_number<uint8_t>(kOdbcDefaults | (login.kerberos_token.empty() ? 0 : kIntegratedSecurity));
  out.add_number<uint8_t>(login.is_read_only ? kReadOnlyIntent : 0);
  out.add_number(kAnyCollationAndFeatures);
  out.add_number<uint64_t>(0);  // time zone and locale, which servers ignore
  out.add_text("host name", login.client_host);
  out.add_text("user name", login.user);
  out.add_text("password", login.password, /*scramble=*/true);
  out.add_text("application name", login.application);
  out.add_text("server name", login.server);
  const size_t pointer = out.add_field(std::string(4, '\0'), 4);
  out.add_text("library name", "tablehaul");
  out.add_text("language", "");
  out.add_text("database name", login.database);
  out.add_number(std::array<uint8_t, 6>{});  // network card
  out.add_field(login.kerberos_token, login.kerberos_token.size());
  out.add_text("database file", "");
  out.add_text("new password", "");
  out.add_number(
      static_cast<uint32_t>(login.kerberos_token.size() >= UINT16_MAX ? login.kerberos_token.size() : 0));
  return out.finish(pointer, encode_features(login));
}

void read_login_token(Cursor& in, LoginReply& reply) {
  const auto token = in.number<Token>();
  if (is_done(token)) {
    read_done(in);
  } else if (token == Token::error) {
    reply.errors.push_back(read_server_message(in));
  } else if (token == Token::environment_change) {
    read_environment_change(MemoryCursor(in.counted_bytes<uint16_t>()), reply);
  } else if (token == Token::login_accepted) {
    reply.server_version = read_server_version(MemoryCursor(in.counted_bytes<uint16_t>()));
  } else if (token == Token::sspi) {
    reply.kerberos_token = in.counted_bytes<uint16_t>();
  } else if (token == Token::features_accepted) {
    for (auto feature = in.number<Feature>(); feature != Feature::end; feature = in.number<Feature>()) {
      in.counted_bytes<uint32_t>();
    }
  } else {
    skip_token(token, in);
  }
}

std::string encode_sql_batch(std::string_view sql, uint64_t transaction) {
  // The one required header: the transaction, and this as the only request.
  std::string payload;
  append_number<uint32_t>(payload, 22);
  append_number<uint32_t>(payload, 18);
  append_number<uint16_t>(payload, 2);
  append_number(payload, transaction);
  append_number<uint32_t>(payload, 1);
  return payload + to_utf16(sql);
}

}  // namespace tablehaul::tds
