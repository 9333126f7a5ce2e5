#include "db/mssql/sql_types.h"

#include <fmt/format.h>

#include <algorithm>

#include "table/values.h"

namespace tablehaul::mssql {
namespace {

using enum tds::Encoding;
using enum tds::Framing;

// For each kind, the first is the one that a new column gets.
constexpr std::array<SqlType, 28> kTypes{{
    {"bit", {Kind::boolean}, bit, byte_length, 0x68, 1, 0x32},
    {"tinyint", {Kind::uint8}, integer, byte_length, 0x26, 1, 0x30},
    {"smallint", {Kind::int16}, integer, byte_length, 0x26, 2, 0x34},
    {"int", {Kind::int32}, integer, byte_length, 0x26, 4, 0x38},
    {"bigint", {Kind::int64}, integer, byte_length, 0x26, 8, 0x7F},
    {"real", {Kind::float32}, floating, byte_length, 0x6D, 4, 0x3B},
    {"float", {Kind::float64}, floating, byte_length, 0x6D, 8, 0x3E},
    {"decimal", {Kind::decimal}, decimal, byte_length, 0x6A, 0, 0x6A},
    {"numeric", {Kind::decimal}, decimal, byte_length, 0x6C, 0, 0},
    {"money", {Kind::decimal, 19, 4}, money, byte_length, 0x6E, 8, 0},
    {"smallmoney", {Kind::decimal, 10, 4}, money, byte_length, 0x6E, 4, 0},
    {"date", {Kind::date}, date, byte_length, 0x28, 0, 0x28},
    {"time", {Kind::time}, time, byte_length, 0x29, 0, 0x29},
    {"datetime2", {Kind::timestamp}, datetime2, byte_length, 0x2A, 0, 0x2A},
    // These two round, so their encoder must see every digit.
    {"datetime", {Kind::timestamp, 0, kTickDigits}, datetime, byte_length, 0x6F, 8, 0},
    {"smalldatetime", {Kind::timestamp, 0, kTickDigits}, datetime, byte_length, 0x6F, 4, 0},
    {"datetimeoffset", {Kind::timestamp_offset}, datetimeoffset, byte_length, 0x2B, 0, 0x2B},
    {"uniqueidentifier", {Kind::uuid}, guid, byte_length, 0x24, 16, 0x24},
    {"varbinary", {Kind::binary}, binary, short_length, 0xA5, 0, 0xA5},
    {"binary", {Kind::binary}, binary, short_length, 0xAD, 0, 0},
    {"image", {Kind::binary}, binary, text_pointer, 0x22, 0, 0},
    {"nvarchar", {Kind::string}, utf16_text, short_length, 0xE7, 0, 0xE7},
    {"nchar", {Kind::string}, utf16_text, short_length, 0xEF, 0, 0},
    {"ntext", {Kind::string}, utf16_text, text_pointer, 0x63, 0, 0},
    {"varchar", {Kind::string}, code_page_text, short_length, 0xA7, 0, 0},
    {"char", {Kind::string}, code_page_text, short_length, 0xAF, 0, 0},
    {"text", {Kind::string}, code_page_text, text_pointer, 0x23, 0, 0},
    {"sql_variant", {Kind::variant}, variant, long_length, 0x62, 0, 0},
}};

// With those of the sizes in `sizes` that it takes.
loading::ColumnType declare(const SqlType& sql, const Type& sizes, loading::Collation collation) {
  loading::ColumnType column{
      .type = sql.type, .name = std::string(sql.name), .declaration = std::string(sql.name)};
  Type& type = column.type;
  if (sql.encoding == decimal) {
    type = {.kind = Kind::decimal, .precision = sizes.precision, .scale = sizes.scale};
    column.declaration += fmt::format("({},{})", type.precision, type.scale);
  } else if (sql.encoding >= time && sql.encoding <= datetimeoffset) {
    type.scale = sizes.scale;
    column.declaration += fmt::format("({})", type.scale);
  } else if (sql.framing == short_length) {
    type.length = sizes.length;
    column.declaration += type.length == 0 ? "(max)" : fmt::format("({})", type.length);
  }
  column.storage.is_fixed = sql.framing == short_length && !sql.name.contains("var");
  column.storage.is_narrow = sql.encoding == code_page_text;
  if (type.kind >= Kind::string) column.storage.collation = std::move(collation);
  // As datetime2, the thirds of a millisecond in old values would come to light.
  column.can_widen = sql.encoding != datetime && sql.encoding != variant;
  return column;
}

}  // namespace

const SqlType& sql_type_named(std::string_view name) {
  return *std::ranges::find(kTypes, name, &SqlType::name);
}

loading::ColumnType type_for(const Type& wanted, const loading::Storage& storage) {
  Type type = wanted.kind == Kind::number || wanted.kind == Kind::variant ? Type{} : wanted;
  if (type.kind < Kind::binary)
    return declare(*std::ranges::find(kTypes, type.kind, [](const SqlType& sql) { return sql.type.kind; }),
                   type, {});
  const bool is_wide = type.kind == Kind::string && !storage.is_narrow;
  if (type.length > (is_wide ? 4'000 : 8'000)) type.length = 0;
  const std::string name =
      fmt::format("{}{}{}", is_wide ? "n" : "", storage.is_fixed && type.length > 0 ? "" : "var",
                  type.kind == Kind::binary ? "binary" : "char");
  return declare(sql_type_named(name), type, storage.collation);
}

loading::ColumnType type_in_catalog(std::string_view name, std::string user_type, int max_length,
                                    uint8_t precision, uint8_t scale, loading::Collation collation) {
  if (name == "timestamp" || name == "rowversion") name = "binary";
  if (name == "sysname") name = "nvarchar";
  const auto* known = std::ranges::find(kTypes, name, &SqlType::name);
  if (known == kTypes.end()) {
    // xml, json and the like go as text, and CLR types as their bytes.
    loading::ColumnType column = type_for({.kind = name.empty() ? Kind::binary : Kind::string},
                                          {.collation = {.name = "", .wire = std::move(collation.wire)}});
    column.is_built_in =
        !name.empty() || user_type == "hierarchyid" || user_type == "geometry" || user_type == "geography";
    if (column.is_built_in) column.declaration = name.empty() ? std::move(user_type) : std::string(name);
    column.can_widen = false;
    return column;
  }
  const auto length =
      static_cast<uint32_t>(std::max(max_length, 0) / (known->encoding == utf16_text ? 2 : 1));
  return declare(*known, {.precision = precision, .scale = scale, .length = length}, std::move(collation));
}

}  // namespace tablehaul::mssql
