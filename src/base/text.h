#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablehaul {

using NamedValues = std::vector<std::pair<std::string, std::string>>;

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);

// In every alphabet, unlike `to_lower`.
std::string fold_case(std::string_view text, bool to_upper = false);

// The position of `name` among `names`, or else of the only one that differs from it in case alone.
std::optional<size_t> find_name(std::span<const std::string> names, std::string_view name);

inline bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// A whole number in decimal digits and nothing else.
std::optional<uint64_t> parse_unsigned(std::string_view text);

// The bytes that pairs of hex digits spell.
std::optional<std::string> parse_hex(std::string_view digits);

// true, yes, on and 1, or their opposites, in any case.
std::optional<bool> parse_boolean(std::string_view text);

// `text` with control characters as \t, \n or \x01. An excerpt is also cut after `most` characters.
std::string visible(std::string_view text);
std::string excerpt(std::string_view text, size_t most = 40);

// Doubles each `close` in `text` and encloses it, as SQL does for names and literals.
std::string enclose(std::string_view text, char open, char close);

// The reverse: takes one item off the front of `text`, up to `separator` or the end. It may be enclosed in
// any of `pairs`, such as "[]{}". Returns nothing if it is not closed, or if more follows it.
std::optional<std::string> take_item(std::string_view& text, char separator, std::string_view pairs);

// How many letters must be added, dropped or changed.
size_t edit_distance(std::string_view from, std::string_view to);

// The position of `value` among `choices`, ignoring case. Otherwise a usage error that lists them.
size_t choose(std::string_view what, std::string_view value, std::span<const std::string_view> choices);

}  // namespace tablehaul
