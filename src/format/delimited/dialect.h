#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tablehaul {

// The settings that a user gave on top of a format. An empty quote or escape means none.
struct DialectOptions {
  std::optional<std::string> delimiter;
  std::optional<std::string> row_terminator;
  std::optional<std::string> quote;
  std::optional<std::string> escape;
  std::optional<std::string> null;
  std::optional<bool> header;
};

// How delimited text spells rows.
struct Dialect {
  std::string format;
  std::string delimiter;
  std::string row_terminator = "\n";
  std::optional<char> quote;   // encloses a value that needs it, and is doubled inside
  std::optional<char> escape;  // precedes a byte that would be misread; with a quote, only inside quotes
  std::string null;
  bool header = false;
  bool postgres = false;  // \t, \n and \r as letters, \x before binary, and no NUL

  // A named format with the user's settings. Refuses a combination that could not be read back.
  static Dialect of(std::string_view format, const DialectOptions& options = {});

  std::string_view extension() const;
  bool operator==(const Dialect&) const = default;
};

// The format that a file's extension, such as ".csv", stands for.
std::optional<std::string_view> format_for_extension(std::string_view extension);

// The bytes that a setting spells: \t, \n, \r, \0 and \\ are understood, and so is 0x0102.
std::string parse_dialect_bytes(std::string_view text);

}  // namespace tablehaul
