#include "format/delimited/dialect.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {
namespace {

Dialect named_dialect(std::string_view name) {
  Dialect dialect{.format = checked_format(name), .delimiter = "\t"};
  if (dialect.format == "csv" || dialect.format == "tsv") {
    if (dialect.format == "csv") dialect.delimiter = ",";
    dialect.quote = '"';
    dialect.header = true;
  } else if (dialect.format == "escaped" || dialect.format == "postgres") {
    dialect.escape = '\\';
    dialect.null = "\\N";
    dialect.postgres = dialect.format == "postgres";
  } else if (dialect.format == "netezza") {
    dialect.delimiter = "|";
    dialect.escape = '\\';
    dialect.null = "NULL";
    dialect.encoding = kNetezzaEncoding;
    dialect.netezza = true;
  } else if (dialect.format == "teradata") {
    dialect.delimiter = "|";
  } else if (dialect.format == "sct") {
    dialect.delimiter = "|";
    dialect.quote = '"';
    dialect.escape = '\\';
    dialect.null = "\\N";
    dialect.header = dialect.redshift = true;
  }
  dialect.bcp = dialect.format.starts_with("bcp");
  if (dialect.format == "bcp-wide") dialect.encoding = "utf-16";
  return dialect;
}

void require(bool condition, std::string_view problem) {
  if (!condition) {
    throw Error(Cause::usage, fmt::format("this dialect could not be read back: {}", problem),
                "Change one of the dialect options.");
  }
}

std::optional<char> single_character(std::string_view what, const std::string& text) {
  if (text.empty()) return std::nullopt;
  require(text.size() == 1 && static_cast<uint8_t>(text[0]) < 0x80 && text != "\r" && text != "\n",
          fmt::format("the {} must be one ASCII character, or none", what));
  return text[0];
}

// Whether `text` holds `separator`, or ends so that a separator after it would be found too early.
bool runs_into(const std::string& text, const std::string& separator) {
  return (text + separator).find(separator) < text.size();
}

void check(const Dialect& dialect) {
  require(!dialect.delimiter.empty() && !dialect.row_terminator.empty(),
          "a delimiter or row terminator is empty");
  require(!dialect.delimiter.contains(dialect.row_terminator) &&
              !runs_into(dialect.delimiter, dialect.row_terminator),
          "the delimiter and the row terminator overlap");
  for (const std::string& text : {dialect.delimiter, dialect.row_terminator, dialect.null}) {
    require(simdutf::validate_utf8(text.data(), text.size()),
            "a separator or the NULL marker is not UTF-8, as the file is");
  }
  for (const std::string& separator : {dialect.delimiter, dialect.row_terminator}) {
    require(!dialect.quote || !separator.contains(*dialect.quote), "a separator holds the quote");
    require(!dialect.escape || !separator.contains(*dialect.escape), "a separator holds the escape");
    require(!runs_into(dialect.null, separator), "the NULL marker holds a separator");
    // Escaping that separator in a value would spell the marker, or one of PostgreSQL's letters.
    require(!dialect.escape || !dialect.null.starts_with(std::string{*dialect.escape, separator[0]}),
            "the NULL marker reads as an escaped separator");
    require(!dialect.postgres ||
                !std::string_view(".0123456789abcdefghijklmnopqrstuvwxyz").contains(separator[0]),
            "PostgreSQL reads no separator that is a lower-case letter, a digit or a point");
  }
  require(!dialect.quote || !dialect.null.contains(*dialect.quote), "the NULL marker holds the quote");
  if (dialect.escape && !dialect.quote) {
    require(!dialect.null.ends_with(*dialect.escape), "the NULL marker ends in the escape");
    require(!dialect.null.contains(std::string(2, *dialect.escape)),
            "the NULL marker reads as an escaped value");
  }
  require(!dialect.postgres || (dialect.escape == '\\' && !dialect.quote),
          "the postgres format has a backslash as its escape, and no quote");
}

}  // namespace

Dialect Dialect::of(std::string_view format, const DialectOptions& options) {
  Dialect dialect = named_dialect(format);
  dialect.delimiter = options.delimiter.value_or(dialect.delimiter);
  dialect.row_terminator = options.row_terminator.value_or(dialect.row_terminator);
  dialect.null = options.null.value_or(dialect.null);
  dialect.header = options.header.value_or(dialect.header);
  if (options.quote) dialect.quote = single_character("quote", *options.quote);
  if (options.escape) dialect.escape = single_character("escape", *options.escape);
  if (dialect.escape == dialect.quote) dialect.escape.reset();  // a doubled quote is the rule anyway
  dialect.encoding = options.encoding.value_or(dialect.encoding);
  dialect.accepts_cr_lf = !options.is_terminator_exact;
  dialect.widths = options.widths;
  check(dialect);
  return dialect;
}

DialectOptions Dialect::as_options() const {
  const auto text = [](std::optional<char> character) { return character ? std::string(1, *character) : ""; };
  return {delimiter, row_terminator, text(quote), text(escape),
          null,      header,         encoding,    /*is_terminator_exact=*/true,
          widths};
}

std::string_view Dialect::extension() const {
  for (const std::string_view own : {".csv", ".tsv", ".jsonl", ".parquet"}) {
    if (own.substr(1) == format) return own;
  }
  return is_native() ? ".bcp" : ".txt";
}

std::string checked_format(std::string_view name) {
  static constexpr std::array<std::string_view, 13> kFormats{
      "csv",      "tsv",     "escaped", "postgres", "bcp",    "bcp-wide", "bcp-native", "bcp-native-wide",
      "teradata", "netezza", "sct",     "jsonl",    "parquet"};
  return std::string(
      kFormats.at(choose("format", name == "json" || name == "ndjson" ? "jsonl" : name, kFormats)));
}

bool is_latin9_in_netezza(const Field& field) {
  const std::string type = to_lower(field.source_type);
  return type.starts_with("char") || type.starts_with("varchar");
}

std::string parse_dialect_bytes(std::string_view text) {
  if (text.size() > 2 && to_lower(text).starts_with("0x")) {
    if (auto bytes = parse_hex(text.substr(2))) return *std::move(bytes);
    throw Error(Cause::usage, fmt::format("'{}' is not whole bytes in hex", text),
                "Write two digits for each: 0x0a.");
  }
  constexpr std::string_view kLetters = "tnr0\\";
  constexpr std::string_view kMeanings("\t\n\r\0\\", 5);
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t letter =
        text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1]) : std::string_view::npos;
    bytes += letter == std::string_view::npos ? text[i] : kMeanings[letter];
    if (letter != std::string_view::npos) ++i;
  }
  return bytes;
}

}  // namespace tablehaul
