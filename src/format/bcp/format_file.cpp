#include "format/bcp/format_file.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <set>

#include "base/quantity.h"
#include "bytes/encoding_names.h"
#include "db/mssql/tds/wire.h"
#include "format/bcp/format_file_text.h"
#include "format/bcp/host_types.h"
#include "format/records.h"

namespace tablehaul::bcp {
namespace {

void check_field(HostField& field) {
  const auto refuse = [](const std::string& problem) { throw Error(Cause::usage, problem); };
  const HostType* type = find_host_type(field.type);
  if (type == nullptr) return refuse(fmt::format("'{}' is not a type of bcp's", excerpt(field.type)));
  const std::string_view sql = type->sql;
  field.type = sql.ends_with("char") || sql.ends_with("text")
                   ? (sql.starts_with('n') ? "SQLNCHAR" : "SQLCHAR")
               : sql.ends_with("binary") || sql == "image" ? "SQLBINARY"
                                                           : type->name;
  if (field.prefix > 8 || (field.prefix & (field.prefix - 1)) != 0)
    refuse(fmt::format("the length of a prefix is 0, 1, 2, 4 or 8, and not {}", field.prefix));
  if (type->size > 0 && field.length != 0 && field.length != type->size && field.is_fixed())
    refuse(
        fmt::format("{} takes {}, and not {}", type->name, format_count(type->size, "byte"), field.length));
  if (type->size > 0) field.length = field.size = type->size;
  // A field of no bytes is how a column is skipped.
  if (field.is_fixed() && field.length == 0 && field.column != 0)
    refuse("it has no prefix, length or terminator to end it");
  if (field.is_wide() && field.terminator.size() % 2 != 0)
    refuse("the terminator of a SQLNCHAR field is in UTF-16 too, such as \"\\t\\0\"");
  if (field.type == "SQLCHAR") encoding_of_collation(field.collation);
}

}  // namespace

std::string FormatFile::encoding_of(const HostField& field) const {
  if (field.is_wide()) return "utf-16le";
  const std::string usual = encoding.empty() ? std::string(kUtf8) : encoding;
  return encoding == kUtf8 ? usual : encoding_of_collation(field.collation).value_or(usual);
}

void FormatFile::declare(const Schema& table) {
  for (HostField& field : fields) {
    if (field.column == 0) continue;
    if (field.column > table.size()) {
      throw Error(Cause::value,
                  fmt::format("the format file has a field for column {}, \"{}\", but the table has {}",
                              field.column, field.name, format_count(table.size(), "column")),
                  "It may be for another table. Make a new one with tablehaul bcp TABLE format.");
    }
    const Field& column = table[field.column - 1];
    field.name = column.name;
    if (!column.source_type.empty() || column.type != Type{}) field.declared = column;
  }
}

FormatFile parse_format_file(std::string_view text, const std::string& name) {
  std::string place;
  try {
    FormatFile format{.fields =
                          trim(text).starts_with('<') ? parse_xml_fields(text) : parse_plain_fields(text)};
    if (format.fields.size() > kMaxColumns)
      throw Error(Cause::usage, fmt::format("it has more than {} fields", format_count(kMaxColumns)));
    std::set<size_t> columns;
    for (size_t number = 1; HostField& field : format.fields) {
      place = fmt::format(", field {}", number++);
      check_field(field);
      // XML can spell any number as a character.
      if (!simdutf::validate_utf8(field.name.data(), field.name.size()))
        throw Error(Cause::usage, "its name is not valid Unicode");
      if (field.column != 0 && !columns.insert(field.column).second)
        throw Error(Cause::usage, fmt::format("an earlier field goes to column {} too", field.column));
    }
    place.clear();
    if (columns.empty()) throw Error(Cause::usage, "none of its fields goes to a column");
    return format;
  } catch (const Error& fault) {
    throw Error(
        Cause::usage, fmt::format("the format file {}{}: {}", name, place, fault.what()),
        fault.remedy().empty()
            ? "tablehaul bcp TABLE format, or tablehaul inspect FILE --write-format-file, makes a new one."
            : fault.remedy());
  }
}

std::string write_format_file(const FormatFile& format, bool as_xml) {
  return as_xml ? write_xml_fields(format.fields) : write_plain_fields(format.fields);
}

FormatFile native_format(const Schema& table, bool is_wide) {
  FormatFile format;
  for (const Field& column : table) {
    const std::string sql = sql_type_of(column);
    const HostType& type = host_type_of(column);
    HostField field{.type = std::string(type.name),
                    .prefix = type.has_prefix || column.nullable ? size_t{1} : 0,
                    .length = type.size,
                    .column = format.fields.size() + 1,
                    .name = column.name,
                    .size = type.size,
                    .declared = column};
    if (type.size == 0) {
      const bool is_old = sql.ends_with("text") || sql == "image";
      // char alone is char(1), but varchar alone is what other databases have for no limit.
      const size_t length =
          column.type.length == 0 && (column.source_type == "char" || column.source_type == "nchar" ||
                                      column.source_type == "binary")
              ? 1
              : column.type.length;
      const bool is_short = length > 0 && length <= (sql.starts_with('n') ? 4'000U : 8'000U) && sql != "xml";
      field.prefix = sql == "rowversion" ? 1 : is_old ? 4 : is_short ? 2 : 8;
      field.length = sql == "rowversion" ? 8 : is_short ? length : 0;
      if (is_wide && is_text(column.type.kind) && sql != "sql_variant") field.type = "SQLNCHAR";
      check_field(field);
      if (field.is_wide()) field.length *= 2;
    }
    format.fields.push_back(std::move(field));
  }
  return format;
}

FormatFile text_format(const Schema& table, const std::string& delimiter, const std::string& row_terminator,
                       bool is_wide) {
  FormatFile format;
  for (const Field& column : table) {
    const std::string& terminator = &column == &table.back() ? row_terminator : delimiter;
    format.fields.push_back({.type = is_wide ? "SQLNCHAR" : "SQLCHAR",
                             .terminator = is_wide ? tds::to_utf16(terminator) : terminator,
                             .column = format.fields.size() + 1,
                             .name = column.name,
                             .declared = column});
  }
  return format;
}

}  // namespace tablehaul::bcp
