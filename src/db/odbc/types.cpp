#include "db/odbc/types.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "table/values.h"

namespace tablehaul::odbc {
namespace {

// Of Microsoft's driver.
constexpr SQLLEN kTime2 = -154;
constexpr SQLLEN kTimestampOffset = -155;

}  // namespace

Type type_of(const Described& column) {
  const std::string name = to_lower(column.type_name);
  const auto seconds = static_cast<uint8_t>(std::clamp<SQLLEN>(column.scale, 0, kTickDigits));
  const bool has_length =
      column.size > 0 && column.size < INT32_MAX / 2 &&
      (name.contains("char") || name.contains("binary") || name.contains("byte") || name == "raw") &&
      name != "bytea";
  const uint32_t length = has_length ? static_cast<uint32_t>(column.size) : 0;
  if (name == "bool") return {.kind = Kind::boolean};
  switch (column.sql_type) {
    case SQL_BIT: return {.kind = Kind::boolean};
    case SQL_TINYINT: return {.kind = column.is_unsigned ? Kind::uint8 : Kind::int16};
    case SQL_SMALLINT: return {.kind = column.is_unsigned ? Kind::int32 : Kind::int16};
    case SQL_INTEGER: return {.kind = column.is_unsigned ? Kind::int64 : Kind::int32};
    case SQL_BIGINT:
      return column.is_unsigned ? Type{.kind = Kind::decimal, .precision = 20} : Type{.kind = Kind::int64};
    case SQL_REAL: return {.kind = Kind::float32};
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return {.kind =
                  name == "number" || name == "money" || name == "decfloat" ? Kind::number : Kind::float64};
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      if (column.size < 1 || column.size > kMaxDecimalDigits || column.scale < 0 ||
          column.scale > column.size)
        return {.kind = Kind::number};
      return {.kind = Kind::decimal,
              .precision = static_cast<uint8_t>(column.size),
              .scale = static_cast<uint8_t>(column.scale)};
    case SQL_TYPE_DATE: return {.kind = Kind::date};
    case SQL_TYPE_TIME:
    case kTime2:
      return name.contains("tz") || name.contains("zone") ? Type{}
                                                          : Type{.kind = Kind::time, .scale = seconds};
    case SQL_TYPE_TIMESTAMP:
      return {.kind = name.contains("tz") || name.contains("with time zone") ? Kind::timestamp_offset
                                                                             : Kind::timestamp,
              .scale = seconds};
    case kTimestampOffset: return {.kind = Kind::timestamp_offset, .scale = seconds};
    case SQL_GUID: return {.kind = Kind::uuid};
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY: return {.kind = Kind::binary, .length = length};
    default: return {.length = length};
  }
}

loading::ColumnType type_for(const Product& product, const Type& wanted) {
  Type type = wanted.kind == Kind::number || wanted.kind == Kind::variant ? Type{} : wanted;
  if (type.kind == Kind::uint8) type.kind = Kind::int16;
  if (type.kind == Kind::decimal && type.precision > product.most_digits) type = {.length = 41};
  if ((type.kind == Kind::time && product.time.empty()) ||
      (type.kind == Kind::timestamp_offset && product.timestamp_offset.empty()) ||
      (type.kind == Kind::uuid && product.uuid.empty()))
    type = {.length = 36};
  if (has_seconds(type.kind)) type.scale = std::min(type.scale, product.second_digits);
  if (type.length > product.longest_text) type.length = 0;
  const bool is_long = type.length == 0;
  const std::array<std::string_view, 16> patterns{product.boolean,
                                                  "",
                                                  "SMALLINT",
                                                  "INTEGER",
                                                  product.int64,
                                                  product.float32,
                                                  product.float64,
                                                  "DECIMAL({1},{0})",
                                                  "",
                                                  "DATE",
                                                  product.time,
                                                  product.timestamp,
                                                  product.timestamp_offset,
                                                  product.uuid,
                                                  is_long ? product.long_binary : product.binary,
                                                  is_long ? product.long_text : product.text};
  std::string declaration = fmt::format(fmt::runtime(patterns.at(static_cast<size_t>(type.kind))),
                                        std::max<uint32_t>(type.length, type.scale), type.precision);
  if (!declaration.contains('(')) type.length = 0;
  return {.type = type,
          .name = to_lower(declaration.substr(0, declaration.find('('))),
          .declaration = std::move(declaration),
          .is_built_in = false};
}

}  // namespace tablehaul::odbc
