#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tablehaul::teradata {

// How records are told apart. `padded` is the text of one long CHAR column.
enum class Framing : uint8_t { fastload, binary, fastload4, binary4, text, unformat, delimited, padded };

inline constexpr std::array<std::string_view, 8> kFramingNames{"fastload", "binary",   "fastload4", "binary4",
                                                               "text",     "unformat", "delimited", "padded"};

// It takes TPT's names too.
Framing parse_framing(std::string_view name);

// The encoding of a session character set, such as LATIN1252_0A; or else `name` itself.
std::string encoding_of_character_set(const std::string& name);

// How an export was made.
struct Options {
  std::optional<Framing> framing;
  std::optional<bool> has_indicators;
  bool has_ansi_dates = false;
  bool allows_cut_rows = false;

  bool is_given() const { return framing || has_indicators || has_ansi_dates; }
  bool is_delimited() const { return framing >= Framing::delimited; }
};

}  // namespace tablehaul::teradata
