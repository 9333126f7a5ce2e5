#include "base/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSchemeEnd = "://";

// The @ that ends the user and password: the last one before "?name=", which may hold its own.
size_t find_credentials_end(std::string_view text) {
  const std::string lower = to_lower(text);
  for (size_t mark = text.find('?'); mark != kNone; mark = text.find('?', mark + 1)) {
    const size_t name_end = lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_- %", mark + 1);
    const bool starts_settings = name_end != kNone && name_end > mark + 1 && text[name_end] == '=';
    const bool follows_address = text.substr(0, mark).find_first_of("@/") != kNone;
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
  const std::string lower = to_lower(argument);
  for (const std::string_view name : {"password", "pwd", "token", "secret", "?sig", "&sig", "accountkey"}) {
    for (size_t found = lower.find(name); found != kNone; found = lower.find(name, found + 1)) {
      const size_t next = lower.find_first_not_of(' ', found + name.size());
      if (next != kNone && lower[next] == '=') mask(next + 1, argument.size());
    }
  }
  return masked;
}

}  // namespace tablehaul
