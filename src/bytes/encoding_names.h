#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bytes/input.h"

namespace tablehaul {

inline constexpr std::string_view kUtf8 = "utf-8";
inline constexpr std::string_view kLatin1 = "iso-8859-1";

// A name in any usual spelling, as the rest of the program knows it: in lower case, and only one for Latin-1
// and for each UTF. A usage error, with a suggestion, unless iconv has the encoding.
std::string checked_encoding(std::string_view name);

// Each encoding's names.
std::vector<std::vector<std::string>> list_encodings();

// "utf-16", "utf-32" and "utf-8-sig" ask for a byte order mark. Without one, the first two are little-endian,
// as on Windows.
std::string without_mark(const std::string& encoding);
inline bool asks_for_mark(const std::string& encoding) { return without_mark(encoding) != encoding; }
// Empty for an encoding that has none.
std::string_view byte_order_mark_of(const std::string& encoding);

// Takes a byte order mark off `input`, and returns the encoding that it names. It fails if that contradicts
// `given`, which may be empty.
std::optional<std::string> take_byte_order_mark(Input& input, const std::string& given = {});

}  // namespace tablehaul
