#include "warehouse/redshift/copy_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "db/selection.h"
#include "table/sql_tokens.h"

namespace tablehaul::redshift {
namespace {

using Role = CopyOptions::Role;
using Tokens = std::span<const SqlToken>;

enum class Takes : uint8_t { nothing, text, text_or_nothing, character, number, word, word_or_nothing };

struct Known {
  std::string_view keyword;
  Role role;
  Takes takes = Takes::nothing;
  std::string_view words;
};

// In the order in which they are written.
constexpr auto kKnown = std::to_array<Known>({
    {"REGION", Role::tuning, Takes::text},
    {"CSV", Role::dialect},
    {"QUOTE", Role::dialect, Takes::character},
    {"PARQUET", Role::dialect},
    {"ORC", Role::dialect},
    {"JSON", Role::dialect, Takes::text},
    {"AVRO", Role::dialect, Takes::text},
    {"FIXEDWIDTH", Role::dialect, Takes::text},
    {"DELIMITER", Role::dialect, Takes::character},
    {"GZIP", Role::compression},
    {"BZIP2", Role::compression},
    {"LZOP", Role::compression},
    {"ZSTD", Role::compression},
    {"ENCODING", Role::dialect, Takes::word, "|UTF8|UTF16|UTF16LE|UTF16BE|"},
    {"IGNOREHEADER", Role::dialect, Takes::number},
    {"IGNOREBLANKLINES", Role::dialect},
    {"REMOVEQUOTES", Role::dialect},
    {"ESCAPE", Role::dialect},
    {"NULL", Role::dialect, Takes::text},
    {"DATEFORMAT", Role::dialect, Takes::text},
    {"TIMEFORMAT", Role::dialect, Takes::text},
    {"ACCEPTANYDATE", Role::lossy},
    {"ACCEPTINVCHARS", Role::lossy, Takes::text_or_nothing},
    {"BLANKSASNULL", Role::lossy},
    {"EMPTYASNULL", Role::lossy},
    {"FILLRECORD", Role::lossy},
    {"ROUNDEC", Role::dialect},  // without it, digits are cut instead
    {"TRIMBLANKS", Role::lossy},
    {"TRUNCATECOLUMNS", Role::lossy},
    {"IGNOREALLERRORS", Role::lossy},
    {"MAXERROR", Role::lossy, Takes::number},
    {"EXPLICIT_IDS", Role::tuning},
    {"COMPROWS", Role::tuning, Takes::number},
    {"COMPUPDATE", Role::tuning, Takes::word_or_nothing, "|ON|OFF|TRUE|FALSE|PRESET|"},
    {"STATUPDATE", Role::tuning, Takes::word_or_nothing, "|ON|OFF|TRUE|FALSE|"},
    {"MANIFEST", Role::access},
    {"IAM_ROLE", Role::access, Takes::text},
    {"CREDENTIALS", Role::access, Takes::text},
    {"ACCESS_KEY_ID", Role::access, Takes::text},
    {"SECRET_ACCESS_KEY", Role::access, Takes::text},
    {"SESSION_TOKEN", Role::access, Takes::text},
    {"MASTER_SYMMETRIC_KEY", Role::refused},
    {"ENCRYPTED", Role::refused},
    {"NOLOAD", Role::refused},
});

const Known* find_known(std::string_view keyword) {
  const auto* found = std::ranges::find(kKnown, keyword, &Known::keyword);
  return found == kKnown.end() ? nullptr : found;
}

std::string upper(const SqlToken& token) {
  return token.is_quoted ? "" : fold_case(token.text, /*to_upper=*/true);
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (const char* at = text.begin(); at < text.end();) {
    if (*at != '\\' || at + 1 == text.end() ||
        at[1] == 'N') {  // people write the usual marker with one backslash or two
      plain += *at++;
      continue;
    }
    const size_t letter = std::string_view("tnrbf").find(*++at);
    auto byte = static_cast<uint8_t>(letter == std::string_view::npos ? *at : "\t\n\r\b\f"[letter]);
    at = std::max(at + 1, std::from_chars(at, std::min(at + 3, text.end()), byte, 8).ptr);
    plain += static_cast<char>(byte);
  }
  return plain;
}

// Takes the option's value off `rest`, if it has one.
std::string take_value(const Known& known, Tokens& rest) {
  if (known.takes == Takes::nothing) return {};
  if (rest.size() > 1 && rest.front().is("as")) rest = rest.subspan(1);
  const SqlToken token = rest.empty() ? SqlToken() : rest.front();
  std::optional<std::string> value;
  if (known.takes == Takes::number) {
    if (const std::optional<uint64_t> number = parse_unsigned(token.text)) value = std::to_string(*number);
  } else if (known.takes >= Takes::word) {
    if (known.words.contains("|" + fold_case(token.text, /*to_upper=*/true) + "|") &&
        !token.text.contains('|'))
      value = fold_case(token.text, /*to_upper=*/true);
  } else if (token.written.starts_with('\'') || (known.role == Role::access && token.is("default"))) {
    value = without_escapes(token.text);
  }
  if (value) rest = rest.subspan(1);
  if (!value && (known.takes == Takes::text_or_nothing || known.takes == Takes::word_or_nothing)) return {};
  if (!value || (known.takes == Takes::character && value->size() != 1)) {
    throw Error(Cause::usage,
                fmt::format("{} needs {}", known.keyword,
                            known.takes == Takes::number      ? "a number"
                            : known.takes == Takes::word      ? "one of " + std::string(known.words)
                            : known.takes == Takes::character ? "one ASCII character in single quotes"
                                                              : "a value in single quotes"));
  }
  return *value;
}

CopyOptions parse_tokens(Tokens rest) {
  CopyOptions options;
  while (!rest.empty() && !rest.front().is(";")) {
    const std::string keyword = upper(rest.front());
    rest = rest.subspan(1);
    if (keyword == "WITH" || keyword == "FORMAT" || keyword == "AS" || keyword == ",") continue;
    const Known* known = find_known(keyword);
    // Anything but a plain word could be part of a key.
    const bool is_word = keyword.size() < 20 && !keyword.empty() &&
                         keyword.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string::npos;
    if (known == nullptr)
      throw Error(Cause::usage, is_word ? "COPY has no option " + keyword
                                        : "something stands where an option of COPY should");
    if (known->role == Role::refused)
      throw Error(Cause::usage, fmt::format("tablehaul writes no COPY with {}", keyword));
    options.set(keyword, take_value(*known, rest));
  }
  if (rest.size() > 1) throw Error(Cause::usage, "another statement follows the options");
  return options;
}

}  // namespace

std::string literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '\\'           ? "\\\\"
               : c == '\t'         ? "\\t"
               : c >= 0 && c < ' ' ? fmt::format("\\{:03o}", int{c})
                                   : std::string(1, c);
  }
  return enclose(escaped, '\'', '\'');
}

CopyOptions CopyOptions::parse(std::string_view text) {
  CopyOptions options = parse_tokens(tokenise_sql(text));
  options.remove("MANIFEST");
  if (!options.keywords(Role::access).empty())
    throw Error(Cause::usage, "credentials are never written into a script", "Name a role with --iam-role.");
  return options;
}

CopyOptions CopyOptions::for_files(const Dialect& dialect, Codec codec) {
  if (!dialect.is_delimited()) return parse("PARQUET");
  CopyOptions options = parse("DATEFORMAT 'auto' TIMEFORMAT 'auto'");
  options.set("DELIMITER", dialect.delimiter);
  if (dialect.quote) options.set(dialect.redshift ? "REMOVEQUOTES" : "CSV");
  if (dialect.quote.value_or('"') != '"') options.set("QUOTE", std::string(1, dialect.quote.value_or('"')));
  if (dialect.escape) options.set("ESCAPE");
  if (dialect.null != "\\N") options.set("NULL", dialect.null);
  if (dialect.header) options.set("IGNOREHEADER", "1");
  if (dialect.encoding != "utf-8")
    options.set("ENCODING", "UTF16" + fold_case(dialect.encoding.substr(6), /*to_upper=*/true));
  if (codec != Codec::none) options.set(fold_case(name_of(codec), /*to_upper=*/true));
  return options;
}

CopyOptions CopyOptions::usual_for_sct() { return for_files(Dialect::of("sct"), Codec::gzip); }

std::optional<std::string> CopyOptions::value(const std::string& keyword) const {
  const auto found = values_.find(keyword);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> CopyOptions::keywords(Role role) const {
  std::vector<std::string> found;
  for (const auto& [keyword, value] : values_) {
    if (find_known(keyword)->role == role) found.push_back(keyword);
  }
  return found;
}

void CopyOptions::remove(Role role) {
  for (const std::string& keyword : keywords(role)) remove(keyword);
}

void CopyOptions::add(const CopyOptions& others) {
  if (!others.keywords(Role::compression).empty()) remove(Role::compression);
  for (const auto& [keyword, value] : others.values_) set(keyword, value);
}

void CopyOptions::check() const {
  const auto refuse = [](const std::string& problem) {
    throw Error(Cause::usage, "Redshift refuses a COPY with " + problem,
                "Change --copy-options. For tablehaul manifest, --copy-dialect replaces the whole dialect.");
  };
  const auto at_most_one = [&](std::vector<std::string> names) {
    std::erase_if(names, [&](const std::string& name) { return !has(name); });
    if (names.size() > 1) refuse(fmt::format("both {} and {}", names[0], names[1]));
  };
  at_most_one(keywords(Role::compression));
  at_most_one({"CSV", "PARQUET", "ORC", "JSON", "AVRO", "FIXEDWIDTH"});
  at_most_one({"CSV", "JSON", "AVRO", "FIXEDWIDTH", "ESCAPE"});
  at_most_one({"CSV", "JSON", "AVRO", "REMOVEQUOTES"});
  at_most_one({"JSON", "AVRO", "FIXEDWIDTH", "DELIMITER"});
  at_most_one({"MAXERROR", "IGNOREALLERRORS"});
  if (has("QUOTE") && !has("CSV")) refuse("QUOTE but no CSV");
  if (value("NULL").value_or("").contains('\n')) refuse("a line feed for NULL");
  if (parse_unsigned(value("MAXERROR").value_or("0")) > uint64_t{100'000}) refuse("a MAXERROR over 100,000");
  for (const auto& [keyword, value] : values_) {
    if (is_columnar() && !std::string_view("|PARQUET|ORC|ACCEPTINVCHARS|FILLRECORD|STATUPDATE|EXPLICIT_IDS|")
                              .contains("|" + keyword + "|"))
      refuse(fmt::format("both {} and {}", has("ORC") ? "ORC" : "PARQUET", keyword));
  }
}

bool CopyOptions::skips_bad_rows() const {
  return has("IGNOREALLERRORS") || parse_unsigned(value("MAXERROR").value_or("0")) > uint64_t{1};
}

std::vector<std::string> CopyOptions::clauses() const {
  std::vector<std::string> clauses;
  for (const Known& known : kKnown) {
    const std::optional<std::string> given = value(std::string(known.keyword));
    if (!given) continue;
    const bool is_format =
        std::string_view("|CSV|PARQUET|ORC|JSON|AVRO|").contains(fmt::format("|{}|", known.keyword));
    std::string& clause = clauses.emplace_back(fmt::format(
        "{}{}{}", is_format ? "FORMAT AS " : "", known.keyword, known.keyword == "NULL" ? " AS" : ""));
    if (known.takes == Takes::text || !given->empty())
      clause += " " + (known.takes < Takes::number ? literal(*given) : *given);
  }
  return clauses;
}

std::string checked_role(std::string_view text) {
  if (to_lower(trim(text)) == "default") return "default";
  std::vector<std::string_view> roles;
  for (const auto piece : std::views::split(text, ',')) roles.push_back(trim(std::string_view(piece)));
  if (roles.empty() || !std::ranges::all_of(roles, [](std::string_view role) {
        return role.starts_with("arn:aws") && role.contains(":role/");
      }))
    throw Error(Cause::usage, "it is neither default nor a role's ARN",
                "Write it as arn:aws:iam::ACCOUNT:role/NAME.");
  return fmt::to_string(fmt::join(roles, ","));
}

std::string in_sql(const TableName& name) {
  return (name.schema.empty() ? "" : kDoubleQuotes.name(name.schema) + ".") + kDoubleQuotes.name(name.table);
}

CopyStatement CopyStatement::parse(std::string_view script, const std::string& url) {
  try {
    if (script.starts_with("\uFEFF")) script.remove_prefix(3);
    const std::vector<SqlToken> tokens = tokenise_sql(script);
    const auto find = [&](auto from, std::string_view word) {
      return std::find_if(from, tokens.end(), [&](const SqlToken& token) { return token.is(word); });
    };
    const auto copy = find(tokens.begin(), "copy");
    const auto from = find(copy, "from");
    if (tokens.end() - from < 2 || !from[1].is_quoted) throw Error(Cause::usage, "it holds no COPY … FROM");
    CopyStatement statement{.options = parse_tokens({from + 2, find(from, ";")})};
    statement.options.remove(Role::access);
    if (const auto open = find(copy, "("); open < from) {
      for (const std::vector<SqlToken>& name : split_sql_list({open + 1, from})) {
        if (name.size() != 1) throw Error(Cause::usage, "its list of columns is malformed");
        statement.columns.push_back(name.front().text);
      }
    }
    return statement;
  } catch (const Error& fault) {
    throw Error(
        Cause::value, fmt::format("cannot take the dialect from {}: {}", url, fault.what()),
        "Mend it, or give the dialect yourself, with --copy-dialect or for tablehaul copy --in-format.");
  }
}

void CopyStatement::apply(const CopySettings& settings) {
  iam_role = settings.iam_role;
  options.add(settings.options);
  if (settings.keeps_ids) *settings.keeps_ids ? options.set("EXPLICIT_IDS") : options.remove("EXPLICIT_IDS");
  options.check();
}

std::string CopyStatement::sql() const {
  return fmt::format("COPY {}{}\nFROM {}\nIAM_ROLE {}\n{}{}", in_sql(table),
                     columns.empty() ? "" : " (" + kDoubleQuotes.names(columns, ", ") + ")", literal(url),
                     iam_role == "default" ? iam_role : literal(iam_role), is_manifest ? "MANIFEST\n" : "",
                     fmt::join(options.clauses(), "\n"));
}

}  // namespace tablehaul::redshift
