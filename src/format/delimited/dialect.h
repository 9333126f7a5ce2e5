#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/schema.h"

namespace tablehaul {

namespace bcp {
struct FormatFile;
}

// Latin-9 for char and varchar, and UTF-8 for all other columns.
inline constexpr std::string_view kNetezzaEncoding = "internal";
bool is_latin9_in_netezza(const Field& field);

// The settings that a user gave on top of a format. An empty quote or escape means none.
struct DialectOptions {
  std::optional<std::string> delimiter;
  std::optional<std::string> row_terminator;
  std::optional<std::string> quote;
  std::optional<std::string> escape;
  std::optional<std::string> null;
  std::optional<bool> header;
  std::optional<std::string> encoding;
  bool is_terminator_exact = false;  // as when it is given in hex
  std::vector<size_t> widths;
};

// How a file spells rows. JSON Lines and bcp's native formats use only the encoding, and Parquet nothing but
// the name.
struct Dialect {
  std::string format;
  std::string delimiter;
  std::string row_terminator = "\n";
  std::optional<char> quote;   // encloses a value that needs it, and is doubled inside
  std::optional<char> escape;  // precedes a byte that would be misread; with a quote, only inside quotes
  std::string null;
  bool header = false;
  std::string encoding = "utf-8";
  bool postgres = false;  // \t, \n and \r as letters, \x before binary, and no NUL
  bool bcp = false;       // '' is one NUL, and values are spelled as bcp spells them
  bool netezza = false;   // on reading, an escape before an ordinary character is data
  bool redshift = false;  // as COPY reads with REMOVEQUOTES: ' encloses too, and the escape works everywhere
  bool accepts_cr_lf = true;   // on reading, for a terminator that ends in LF
  std::vector<size_t> widths;  // on reading: columns of so many characters, with no delimiter

  std::shared_ptr<const bcp::FormatFile> format_file;  // on writing

  // A named format with the user's settings. Refuses a combination that could not be read back.
  static Dialect of(std::string_view format, const DialectOptions& options = {});

  // The settings that give exactly this dialect.
  DialectOptions as_options() const;

  bool is_delimited() const { return format != "jsonl" && format != "parquet" && !is_native(); }
  bool is_native() const { return format.starts_with("bcp-native"); }
  bool is_saved_by_people() const { return format == "csv" || format == "tsv"; }
  bool is_transcoded() const { return encoding != "utf-8" && encoding != kNetezzaEncoding && !is_native(); }
  std::string_view extension() const;
  bool operator==(const Dialect&) const = default;
};

// The format's own name; a usage error if there is none such.
std::string checked_format(std::string_view name);

// The bytes that a setting spells: \t, \n, \r, \0 and \\ are understood, and so is 0x0102.
std::string parse_dialect_bytes(std::string_view text);

}  // namespace tablehaul
