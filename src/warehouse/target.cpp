#include "warehouse/target.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "store/store.h"

namespace tablehaul::warehouse {
namespace {

constexpr uint64_t kMB = 1'000'000;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](char c) { return c >= 0 && c < ' '; });
}

// Why a script cannot hold this name of a table or column, if it cannot.
std::optional<std::string> fault_in_name(Target target, std::string_view name) {
  if (name.empty()) return "is empty";
  if (!simdutf::validate_utf8(name.data(), name.size()) || has_control_character(name))
    return "holds a control character or is not UTF-8";
  if (target == Target::redshift)
    return name.size() > 127 ? std::optional("is longer than 127 bytes, and Redshift would cut it")
                             : std::nullopt;
  if (name.contains("$(")) return "holds $(, which sqlcmd would take for a variable";
  if (simdutf::utf16_length_from_utf8(name.data(), name.size()) > 128) return "is longer than 128 characters";
  return std::nullopt;
}

// What the target lacks, and the way out.
using Lack = std::optional<std::pair<std::string, std::string_view>>;

Lack fault_for_redshift(const Dialect& dialect) {
  if (!dialect.is_saved_by_people() && dialect.format != "escaped" && !dialect.redshift)
    return {{"the format " + dialect.format, "Write escaped, csv or parquet."}};
  if (dialect.encoding != "utf-8" && !dialect.encoding.starts_with("utf-16"))
    return {{"the encoding " + dialect.encoding, "Write utf-8."}};
  if (dialect.row_terminator != "\n")
    return {{"rows that end in anything but LF", "Write the files with the usual row terminator."}};
  if (dialect.delimiter.size() != 1 || dialect.delimiter[0] <= 0)
    return {{"a delimiter that is not one ASCII character", "Choose another with --out-delimiter."}};
  if (dialect.escape.value_or('\\') != '\\')
    return {{"any escape but a backslash", "Leave --out-escape out."}};
  if (dialect.escape && dialect.quote && !dialect.redshift)
    return {{"CSV with an escape", "Write the files with a quote or an escape, not both."}};
  if (has_control_character(dialect.null))
    return {{"a control character as the marker for NULL", "Leave --out-null out."}};
  return std::nullopt;
}

Lack fault_in_text(Target target, const Dialect& dialect) {
  if (target == Target::redshift) return fault_for_redshift(dialect);
  if (!dialect.is_saved_by_people()) return {{"the format " + dialect.format, "Write csv or parquet."}};
  const std::string& encoding = dialect.encoding;
  if (encoding != "utf-8" && encoding != "utf-16le" && encoding != "utf-16")
    return {{"the encoding " + encoding, "Write utf-8, or utf-16le."}};
  if (dialect.escape) return {{"an escape character", "Write the files without one."}};
  if (!dialect.null.empty()) return {{"a marker for NULL", "Write the files without one."}};
  if (dialect.row_terminator != "\n" && dialect.row_terminator != "\r\n")
    return {{"rows that end in anything but a line break", "Write the files with the usual row terminator."}};
  if (!simdutf::validate_ascii(dialect.delimiter.data(), dialect.delimiter.size()))
    return {{"a delimiter beyond ASCII", "Choose another with --out-delimiter."}};
  if (!dialect.quote && target != Target::polybase)
    return {{"files without quoting, since COPY INTO always takes some character for a quote",
             "Write the files with a quote."}};
  return std::nullopt;
}

}  // namespace

std::string_view product_of(Target target) {
  return std::array{"PolyBase", "Synapse", "Fabric", "Redshift"}.at(static_cast<size_t>(target));
}

Limits limits_of(Target target, const Dialect& dialect) {
  if (target == Target::polybase) return {.row = kMB};
  if (target == Target::synapse) return {};
  if (target == Target::redshift) return {.row = 4 * kMB};
  return dialect.is_delimited() ? Limits{.value = kMB, .row = 16 * kMB}
                                : Limits{.value = 16 * kMB, .row = 1'000 * kMB};
}

DialectOptions with_defaults_of(Target target, DialectOptions given) {
  given.header = given.header.value_or(false);
  // Whether COPY tells "" from an empty field is not documented.
  if (target == Target::redshift) given.null = given.null.value_or("\\N");
  if (target != Target::polybase) return given;
  // It has no way to write a quote inside quotes, so the delimiter is one that text seldom holds.
  given.delimiter = given.delimiter.value_or("~|~");
  given.quote = given.quote.value_or("");
  return given;
}

void check_dialect(Target target, const Dialect& dialect, Codec codec) {
  auto fault = dialect.format == "parquet" ? std::nullopt : fault_in_text(target, dialect);
  if (codec == Codec::zstd && (target != Target::redshift || !dialect.is_delimited()))
    fault = {"zstd", "Pass --compression gzip or none."};
  if (fault)
    throw Error(Cause::usage, fmt::format("{} cannot read {}", product_of(target), fault->first),
                std::string(fault->second));
}

void check_table_name(Target target, const std::string& schema, const std::string& table) {
  for (const std::string& name : {schema.empty() ? table : schema, table}) {
    if (const std::optional<std::string> fault = fault_in_name(target, name))
      throw Error(Cause::usage, fmt::format("the table's name \"{}\" {}", excerpt(name), *fault),
                  "Give one with --into.");
  }
}

void check_columns(Target target, const Schema& schema, const Dialect& dialect) {
  const bool is_redshift = target == Target::redshift;
  if (const size_t most = is_redshift ? 1'600 : 1'024; schema.size() > most) {
    throw Error(Cause::value,
                fmt::format("there are {} columns, and a table in {} has at most {}", schema.size(),
                            product_of(target), most),
                "Choose some with --columns.");
  }
  std::set<std::string> folded;
  for (const Field& field : schema) {
    std::optional<std::string> fault = fault_in_name(target, field.name);
    // T-SQL takes no notice of spaces at the end of a name. Redshift folds only ASCII.
    if (!folded
             .insert(is_redshift ? to_lower(field.name)
                                 : fold_case(field.name.substr(0, field.name.find_last_not_of(' ') + 1)))
             .second)
      fault = "is another column's too, but for its case";
    if (fault) {
      throw Error(Cause::value, fmt::format("the name of column \"{}\" {}", excerpt(field.name, 200), *fault),
                  "Rename it in a --query, or leave it out with --columns.");
    }
    const Kind kind = field.type.kind;
    if (!is_redshift && !dialect.is_delimited() &&
        (kind == Kind::time || kind == Kind::timestamp_offset || kind == Kind::uuid)) {
      throw Error(Cause::value,
                  fmt::format("column \"{}\" is {}, which {} is not known to read exactly from Parquet",
                              field.name, name_of(field.type), product_of(target)),
                  "Write csv, or make the column text.");
    }
  }
}

void check_path(Target target, const std::string& path, Codec codec) {
  if (target == Target::redshift) return;
  const auto refuse = [&](std::string_view problem, const std::string& remedy) {
    throw Error(Cause::usage, fmt::format("{} {}: {}", product_of(target), problem, visible(path)), remedy);
  };
  if (has_hidden_name(path)) refuse("skips names that start with _ or .", "Choose another name.");
  if (path.find_first_of("*?#%") != std::string::npos || path.contains("$(") || has_control_character(path))
    refuse("could misread a name with *, ?, #, %, $( or a control character", "Choose another name.");
  if (!path.empty() && !path.ends_with('/') && (codec == Codec::gzip) != path.ends_with(".gz"))
    refuse("knows gzip by a name that ends in .gz",
           "Choose such a name; in a tree, --compression gzip gives one.");
}

}  // namespace tablehaul::warehouse
