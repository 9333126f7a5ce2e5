#include "format/bcp/field_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "db/mssql/sql_types.h"
#include "db/mssql/tds/value_decoder.h"
#include "format/bcp/host_types.h"
#include "table/transcode.h"
#include "table/value_text.h"

namespace tablehaul::bcp {
namespace {

constexpr std::string_view kImpossible = "the value is impossible for its type";

bool is_decimal(const HostField& field) { return field.type == "SQLDECIMAL" || field.type == "SQLNUMERIC"; }

// But for those of decimals, the bytes are those that the server sends.
ColumnDecoder server_decoder(const HostField& field, const Type& type) {
  const mssql::SqlType& sql = mssql::sql_type_named(stored_type_of(field, {}).name);
  Type stored = type;
  if (sql.encoding >= tds::Encoding::time && sql.encoding <= tds::Encoding::datetimeoffset)
    stored.scale = kTickDigits;
  const int64_t unit = kPowersOfTen.at(static_cast<size_t>(stored.scale - type.scale));
  const size_t stride = type.kind == Kind::timestamp_offset ? 2 : 1;
  return [=, decode = tds::make_value_decoder({.field = {.type = stored},
                                               .encoding = sql.encoding,
                                               .size = static_cast<uint32_t>(field.size)})](
             const RawColumn& raw, Column& column, const Place& place) {
    try {
      decode(raw, column, place);
    } catch (const tds::ImpossibleValue& impossible) {
      place.refuse(impossible.row, kImpossible, "");
    } catch (const Error& failure) {
      if (failure.cause() != Cause::protocol) throw;
      place.refuse(0, "this or a later sql_variant is malformed", "");
    }
    for (size_t row = 0; row < column.rows && unit > 1; ++row) {
      if (column.data.as<int64_t>()[row * stride] % unit != 0)
        place.refuse(row, fmt::format("the time is more precise than {}", name_of(type)), "");
    }
    column.type = type;
  };
}

// Precision, scale, sign, and sixteen bytes of magnitude.
Int128 decimal_in(std::string_view value, size_t row, const Place& place) {
  const auto magnitude = load<UInt128>(value.data() + 3);
  const auto sign = static_cast<uint8_t>(value[2]);
  if (sign > 1 || (magnitude >> 127) != 0) [[unlikely]] {
    place.refuse(row, kImpossible, "");
  }
  return sign == 1 ? static_cast<Int128>(magnitude) : -static_cast<Int128>(magnitude);
}

ColumnDecoder decimal_decoder(const Type& type) {
  return [type](const RawColumn& raw, Column& column, const Place& place) {
    bool is_alike = type.kind == Kind::decimal;
    if (is_alike) {
      gather_values<Int128>(raw, type, column, [&](std::string_view value, size_t row) {
        is_alike &=
            static_cast<uint8_t>(value[0]) <= type.precision && static_cast<uint8_t>(value[1]) == type.scale;
        return decimal_in(value, row, place);
      });
    }
    if (is_alike) return;
    gather_appending(
        raw, {.kind = Kind::number}, column, [&](std::string_view value, size_t row, Buffer& out) {
          const std::optional<Type> own = decimal_type_in(value);
          if (!own) return place.refuse(row, kImpossible, "");
          out.set_end(write_decimal(out.room(kMaxValueText), decimal_in(value, row, place), own->scale));
        });
  };
}

ColumnDecoder joining_chunks(ColumnDecoder decode) {
  return [inner = std::move(decode), joined = std::make_shared<RawRows>()](
             const RawColumn& raw, Column& column, const Place& place) {
    const auto is_chunked = [](Cell cell) {
      return cell.size != Cell::kNull && (cell.size & kIsChunked) != 0;
    };
    size_t row = 0;
    while (row < raw.rows && !is_chunked(raw[row])) ++row;
    if (row == raw.rows) return inner(raw, column, place);
    joined->clear();
    for (row = 0; row < raw.rows; ++row) {
      Cell cell = raw[row];
      const char* at = raw.bytes + cell.offset;
      if (is_chunked(cell)) {
        cell = joined->add_value({});
        for (; load<uint32_t>(at) != 0; at += sizeof(uint32_t) + load<uint32_t>(at))
          cell.size += joined->add_value({at + sizeof(uint32_t), load<uint32_t>(at)}).size;
      } else if (cell.size != Cell::kNull) {
        cell = joined->add_value({at, cell.size});
      }
      *joined->add_row(1) = cell;
    }
    inner({.bytes = joined->bytes.data(), .cells = joined->cells.as<Cell>(), .stride = 1, .rows = raw.rows},
          column, place);
  };
}

}  // namespace

Field column_of(const HostField& field) {
  Field column = field.declared.value_or(Field());
  column.name = field.name;
  column.column_number = field.column;
  if (field.is_text()) {
    // Text with a prefix was written by bcp from a column of text. Any other is for its column's type to
    // interpret.
    const bool is_native = field.prefix > 0 && column.type.kind == Kind::string;
    column.basis = is_native ? Basis::stored : field.declared ? Basis::declared : Basis::guessed;
    return column;
  }
  const loading::ColumnType stored = stored_type_of(field, {});
  if (!field.declared || host_type_of(column).size != field.size || column.type.kind != stored.type.kind) {
    column.type = is_decimal(field) ? Type{.kind = Kind::number} : stored.type;
    column.source_type = stored.name;
    column.nullable = field.prefix > 0;
  }
  if (stored.name == "datetime" || stored.name == "smalldatetime")
    column.type.scale = stored.name == "datetime" ? 3 : 0;
  if (stored.name.ends_with("money")) column.type = stored.type;
  return column;
}

std::optional<Type> decimal_type_in(std::string_view value) {
  const Type type{.kind = Kind::decimal,
                  .precision = static_cast<uint8_t>(value[0]),
                  .scale = static_cast<uint8_t>(value[1])};
  return type.precision > 0 && type.precision <= kMaxDecimalDigits && type.scale <= type.precision
             ? std::optional(type)
             : std::nullopt;
}

ColumnDecoder make_field_decoder(const HostField& field, const Type& type, const std::string& encoding) {
  ColumnDecoder decode = field.is_text()
                             ? make_text_decoder(type.kind == Kind::string ? type : Type{}, encoding)
                         : is_decimal(field) ? decimal_decoder(type)
                                             : server_decoder(field, type);
  return field.prefix == sizeof(uint64_t) ? joining_chunks(std::move(decode)) : decode;
}

}  // namespace tablehaul::bcp
