#include "base/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSchemeEnd = "://";

constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_-";

bool ends_with_any(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool names_password(std::string_view name) {
  return ends_with_any(to_lower(name), {"password", "pwd", "token", "secret", "accountkey"});
}

// Folders have such names too, as in sort_key=1/, so these count only in a list of settings.
bool names_key(std::string_view name) {
  return name == "sig" || name == "pass" ||
         (name != "sslkey" && ends_with_any(name, {"key", "signature", "passcode", "passphrase", "passwd"}));
}

struct SecretSetting {
  char separator = '\0';  // before its name; NUL at the start
  bool is_password = false;
  size_t value = 0;  // where it starts
};

// Each name=value, or "name":value, whose name is that of a secret.
std::vector<SecretSetting> find_secret_settings(std::string_view text) {
  std::vector<SecretSetting> found;
  const std::string lower = to_lower(text);
  for (size_t sign = 1; sign < lower.size(); ++sign) {
    if (lower[sign] != '=' && lower.compare(sign, 2, "\":") != 0) continue;
    std::string_view before = std::string_view(lower).substr(0, sign);
    before = before.substr(0, before.find_last_not_of(' ') + 1);
    const std::string_view name = before.substr(before.find_last_not_of(kNameLetters) + 1);
    before.remove_suffix(name.size());
    const bool is_listed = ends_with_any(trim(before), {"?", "&", ";", "odbc:"});
    if (names_password(name) || (is_listed && names_key(name)))
      found.push_back({.separator = before.empty() ? '\0' : before.back(),
                       .is_password = names_password(name),
                       .value = sign + 1});
  }
  return found;
}

// As in mssql:/user:password@host, and user:password@host/database.
bool starts_with_login(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" '\""), text.size()));
  const size_t word_end = to_lower(text).find_first_not_of(std::string(kNameLetters) + "+");
  const size_t at = text.rfind('@');
  if (word_end == 0 || at == kNone) return false;
  const std::string_view login = text.substr(word_end, at - word_end);
  if (login.starts_with(":/") || login.starts_with("//")) return login.find(':', 2) != kNone;
  return login.starts_with(':') && !login.contains('/') && text.find_first_of("/:", at) != kNone;
}

// The @ that ends the user and password: the last one before "?name=", which may hold its own.
size_t find_credentials_end(std::string_view text) {
  const std::string lower = to_lower(text);
  for (size_t mark = text.find('?'); mark != kNone; mark = text.find('?', mark + 1)) {
    const size_t name_end = lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_- %", mark + 1);
    const bool starts_settings = name_end != kNone && name_end > mark + 1 && text[name_end] == '=';
    const bool follows_address =
        text.substr(0, mark).find_first_of("@/") != kNone || sets_password(text.substr(mark));
    if (starts_settings && follows_address) return text.rfind('@', mark);
  }
  return text.rfind('@');
}

// Removes the first `separator` and what follows it from `text`, and returns what followed.
std::optional<std::string_view> cut_after(std::string_view& text, char separator) {
  const size_t position = text.find(separator);
  if (position == kNone) return std::nullopt;
  const std::string_view tail = text.substr(position + 1);
  text = text.substr(0, position);
  return tail;
}

}  // namespace

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size() ? parse_hex(text.substr(i + 1, 2)) : std::nullopt;
    decoded += byte ? byte->front() : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

DatabaseUrl parse_database_url(std::string_view url) {
  std::string_view rest = url.substr(url.find(kSchemeEnd) + kSchemeEnd.size());
  DatabaseUrl parsed;
  if (const size_t at = find_credentials_end(rest); at != kNone) {
    std::string_view user = rest.substr(0, at);
    parsed.password = cut_after(user, ':').transform(percent_decode);
    parsed.user = percent_decode(user);
    rest.remove_prefix(at + 1);
  }
  for (const auto piece : std::views::split(cut_after(rest, '?').value_or(""), '&')) {
    std::string_view name(piece);
    if (name.empty()) continue;
    const std::string_view value = cut_after(name, '=').value_or("");
    parsed.settings.emplace_back(percent_decode(name), percent_decode(value));
  }
  parsed.database = percent_decode(cut_after(rest, '/').value_or(""));
  parsed.address = percent_decode(rest);
  refuse_stray_secrets({{"user", parsed.user}, {"host", parsed.address}, {"database", parsed.database}});
  refuse_stray_secrets(parsed.settings);
  return parsed;
}

std::string percent_encode_beyond_ascii(std::string_view text) {
  std::string encoded;
  for (const char byte : text)
    encoded +=
        byte < 0 || byte == '%' ? fmt::format("%{:02X}", static_cast<uint8_t>(byte)) : std::string(1, byte);
  return encoded;
}

std::optional<std::string> scheme_of(std::string_view text) {
  const size_t end = text.find(kSchemeEnd);
  if (end == kNone || end == 0) return std::nullopt;
  std::string scheme = to_lower(text.substr(0, end));
  if (scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+:") != kNone) return std::nullopt;
  return scheme;
}

std::string mask_secrets(std::string_view argument) {
  std::string masked(argument);
  const auto mask = [&](size_t from, size_t to) { masked.replace(from, to - from, to - from, '*'); };
  if (const size_t scheme_end = argument.find(kSchemeEnd); scheme_end != kNone) {
    const size_t colon = argument.find(':', scheme_end + 1);
    const size_t at = argument.rfind('@');
    if (at != kNone && colon < at) mask(colon + 1, at);
  }
  // Quoting rules differ between connection strings, so all that follows such a setting goes.
  for (const SecretSetting& setting : find_secret_settings(argument)) mask(setting.value, argument.size());
  return masked;
}

bool sets_password(std::string_view connection_string) {
  return std::ranges::any_of(find_secret_settings(connection_string), &SecretSetting::is_password);
}

void refuse_stray_secrets(const NamedValues& settings) {
  for (const auto& [name, value] : settings) {
    // libpq's options are themselves a list of settings, for the server.
    if (names_password(name) || name == "options" || !sets_password(value)) continue;
    throw Error(Cause::usage, "the endpoint has a password or token inside another of its parts",
                "In a URL, settings follow a ? and have & between them. In a connection string they have ;.");
  }
}

bool may_be_part_of_secret(const NamedValues& settings, size_t index) {
  // The @ that ends a URL's password is still to come.
  const auto has_at = [](const auto& setting) { return (setting.first + setting.second).contains('@'); };
  return (index > 0 && names_password(settings[index - 1].first)) ||
         std::ranges::any_of(settings | std::views::drop(index), has_at);
}

void refuse_secrets_in_path(std::string_view path) {
  const bool is_plainly_path = path.starts_with('/') || path.starts_with("./") || path.starts_with("../");
  const auto is_in_list = [&](const SecretSetting& setting) {
    if (setting.separator == '\0') return path.find_first_of(" ;") < path.find('/');
    return path.substr(0, setting.value).contains(';') ||
           std::string_view(is_plainly_path ? "?&" : "?& ,").contains(setting.separator);
  };
  if (starts_with_login(path) || std::ranges::any_of(find_secret_settings(path), is_in_list)) {
    throw Error(Cause::usage, "a path is wanted, but what is given seems to hold a password, token or key",
                "A database is mssql://user@host/database or the like. S3 takes its keys from the AWS "
                "variables, and an Azure URL may end in ?sv=…&sig=….");
  }
}

}  // namespace tablehaul
