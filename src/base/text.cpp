#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace tablehaul {

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<std::string> parse_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

std::string visible(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const size_t letter = std::string_view("\t\n\r").find(c);
    if (letter != std::string_view::npos) {
      shown += {'\\', "tnr"[letter]};
    } else {
      shown += (c >= 0 && c < ' ') || c == '\x7F' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
    }
  }
  return shown;
}

std::string excerpt(std::string_view text, size_t most) {
  size_t end = 0;
  for (size_t count = 0; end < text.size() && (count < most || (text[end] & 0xC0) == 0x80); ++end) {
    if ((text[end] & 0xC0) != 0x80) ++count;
  }
  return visible(text.substr(0, end)) + (end < text.size() ? "…" : "");
}

std::string enclose(std::string_view text, char open, char close) {
  std::string enclosed(1, open);
  for (const char c : text) enclosed.append(c == close ? 2 : 1, c);
  return enclosed + close;
}

std::optional<std::string> take_item(std::string_view& text, char separator, std::string_view pairs) {
  text = trim(text);
  const size_t pair = text.empty() ? std::string_view::npos : pairs.find(text[0]);
  if (pair % 2 != 0) {
    const std::string_view item = text.substr(0, text.find(separator));
    text.remove_prefix(item.size());
    return std::string(trim(item));
  }
  const char close = pairs[pair + 1];
  std::string item;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == close) {
      ++i;
      if (i == text.size() || text[i] != close) {
        text = trim(text.substr(i));
        return text.empty() || text[0] == separator ? std::optional(item) : std::nullopt;
      }
    }
    item += text[i];
  }
  return std::nullopt;
}

size_t choose(std::string_view what, std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, to_lower(value), to_lower);
  if (found == choices.end()) {
    throw Error(Cause::usage, fmt::format("'{}' is not a known {}", value, what),
                fmt::format("Choose one of: {}.", fmt::join(choices, ", ")));
  }
  return static_cast<size_t>(found - choices.begin());
}

}  // namespace tablehaul
