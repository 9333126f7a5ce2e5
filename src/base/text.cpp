#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdutf.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cwctype>
#include <numeric>

#include "base/error.h"
#include "base/hex.h"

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

std::string fold_case(std::string_view text, bool to_upper) {
  static const locale_t kUnicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string characters(text.size(), U'\0');
  characters.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(), characters.data()));
  if (characters.empty()) return std::string(text);
  const auto fold = to_upper ? ::towupper_l : ::towlower_l;
  for (char32_t& c : characters)
    c = kUnicode != nullptr ? fold(c, kUnicode) : to_upper ? std::towupper(c) : std::towlower(c);
  std::string folded(4 * characters.size(), '\0');
  folded.resize(simdutf::convert_valid_utf32_to_utf8(characters.data(), characters.size(), folded.data()));
  return folded;
}

std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    const auto is_alike = [folded = fold_case(name)](const std::string& other) {
      return fold_case(other) == folded;
    };
    found = std::ranges::find_if(names, is_alike);
    if (found == names.end() || std::any_of(found + 1, names.end(), is_alike)) return std::nullopt;
  }
  return static_cast<size_t>(found - names.begin());
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<std::string> parse_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  if (!read_hex(digits, bytes.data())) return std::nullopt;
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
  for (size_t count = 0; end < text.size() && (count < most || continues_character(text[end])); ++end) {
    if (!continues_character(text[end])) ++count;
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

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      diagonal = std::exchange(row[i + 1],
                               std::min({row[i] + 1, row[i + 1] + 1, diagonal + (letter == to[i] ? 0 : 1)}));
    }
  }
  return row.back();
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
