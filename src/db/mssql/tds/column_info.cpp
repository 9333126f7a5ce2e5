#include "db/mssql/tds/column_info.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "db/mssql/tds/collation.h"
#include "table/values.h"

namespace tablehaul::tds {
namespace {

constexpr uint8_t kXml = 0xF1;
constexpr uint8_t kClrType = 0xF0;

struct WireType {
  uint8_t id;
  Framing framing;
  Encoding encoding;
  uint8_t size;  // where the type alone decides it
  std::string_view name;
};

const WireType& wire_type(uint8_t id) {
  using enum Framing;
  using enum Encoding;
  static constexpr std::array<WireType, 36> kTypes{{
      {0x1F, fixed, binary, 0, "null"},
      {0x30, fixed, integer, 1, ""},
      {0x34, fixed, integer, 2, ""},
      {0x38, fixed, integer, 4, ""},
      {0x7F, fixed, integer, 8, ""},
      {0x26, byte_length, integer, 0, ""},
      {0x32, fixed, bit, 1, ""},
      {0x68, byte_length, bit, 0, ""},
      {0x3B, fixed, floating, 4, ""},
      {0x3E, fixed, floating, 8, ""},
      {0x6D, byte_length, floating, 0, ""},
      {0x7A, fixed, money, 4, ""},
      {0x3C, fixed, money, 8, ""},
      {0x6E, byte_length, money, 0, ""},
      {0x3A, fixed, datetime, 4, ""},
      {0x3D, fixed, datetime, 8, ""},
      {0x6F, byte_length, datetime, 0, ""},
      {0x24, byte_length, guid, 0, ""},
      {0x6A, byte_length, decimal, 0, "decimal"},
      {0x6C, byte_length, decimal, 0, "numeric"},
      {0x28, byte_length, date, 3, ""},
      {0x29, byte_length, time, 0, "time"},
      {0x2A, byte_length, datetime2, 3, "datetime2"},
      {0x2B, byte_length, datetimeoffset, 5, "datetimeoffset"},
      {0xA5, short_length, binary, 0, "varbinary"},
      {0xAD, short_length, binary, 0, "binary"},
      {0xA7, short_length, code_page_text, 0, "varchar"},
      {0xAF, short_length, code_page_text, 0, "char"},
      {0xE7, short_length, utf16_text, 0, "nvarchar"},
      {0xEF, short_length, utf16_text, 0, "nchar"},
      {0x22, text_pointer, binary, 0, "image"},
      {0x23, text_pointer, code_page_text, 0, "text"},
      {0x63, text_pointer, utf16_text, 0, "ntext"},
      {kXml, chunks, utf16_text, 0, "xml"},
      {kClrType, chunks, binary, 0, ""},
      {0x62, long_length, variant, 0, "sql_variant"},
  }};
  const auto* found = std::ranges::find(kTypes, id, &WireType::id);
  if (found == kTypes.end()) throw malformed(fmt::format("a column has the unknown type 0x{:02X}", id));
  return *found;
}

ColumnInfo start_column(const WireType& wire) {
  ColumnInfo info{.field = {}, .framing = wire.framing, .encoding = wire.encoding, .size = wire.size};
  info.field.source_type = wire.name;
  info.field.type.kind = wire.encoding == Encoding::binary ? Kind::binary : Kind::string;
  return info;
}

// For the types that an encoding and a size settle.
void name_by_size(ColumnInfo& info) {
  struct Sized {
    Encoding encoding;
    uint32_t size;
    std::string_view name;
    Type type;
  };
  static constexpr std::array<Sized, 13> kSized{{
      {Encoding::bit, 1, "bit", {Kind::boolean}},
      {Encoding::integer, 1, "tinyint", {Kind::uint8}},
      {Encoding::integer, 2, "smallint", {Kind::int16}},
      {Encoding::integer, 4, "int", {Kind::int32}},
      {Encoding::integer, 8, "bigint", {Kind::int64}},
      {Encoding::floating, 4, "real", {Kind::float32}},
      {Encoding::floating, 8, "float", {Kind::float64}},
      {Encoding::money, 4, "smallmoney", {Kind::decimal, 10, 4}},
      {Encoding::money, 8, "money", {Kind::decimal, 19, 4}},
      {Encoding::datetime, 4, "smalldatetime", {Kind::timestamp, 0, 0}},
      {Encoding::datetime, 8, "datetime", {Kind::timestamp, 0, 3}},
      {Encoding::date, 3, "date", {Kind::date}},
      {Encoding::guid, 16, "uniqueidentifier", {Kind::uuid}},
  }};
  const auto* found = std::ranges::find_if(
      kSized, [&](const Sized& sized) { return sized.encoding == info.encoding && sized.size == info.size; });
  if (found == kSized.end()) throw malformed(fmt::format("a column has the impossible size {}", info.size));
  info.field.source_type = found->name;
  info.field.type = found->type;
}

void read_precision(Cursor& in, ColumnInfo& info) {
  Type& type = info.field.type;
  type = {.kind = Kind::decimal, .precision = in.number<uint8_t>(), .scale = in.number<uint8_t>()};
  if (type.precision > kMaxDecimalDigits || type.scale > type.precision)
    throw malformed("a decimal has an impossible scale");
  info.field.source_type += fmt::format("({},{})", type.precision, type.scale);
}

void read_time_scale(Cursor& in, Kind kind, ColumnInfo& info) {
  const auto scale = in.number<uint8_t>();
  if (scale > kTickDigits) throw malformed("a time has more than seven fraction digits");
  info.size += 3U + (scale > 2 ? 1 : 0) + (scale > 4 ? 1 : 0);
  info.field.type = {.kind = kind, .precision = 0, .scale = scale};
  info.field.source_type += fmt::format("({})", scale);
}

// What follows a column's size, and also a sql_variant's type.
void read_properties(Cursor& in, ColumnInfo& info) {
  switch (info.encoding) {
    case Encoding::decimal: read_precision(in, info); break;
    case Encoding::time: read_time_scale(in, Kind::time, info); break;
    case Encoding::datetime2: read_time_scale(in, Kind::timestamp, info); break;
    case Encoding::datetimeoffset: read_time_scale(in, Kind::timestamp_offset, info); break;
    case Encoding::code_page_text:
    case Encoding::utf16_text:
      info.collation = in.take(kCollationSize);
      info.code_page = code_page_of(info.collation);
      break;
    case Encoding::variant: info.field.type.kind = Kind::variant; break;
    case Encoding::binary: break;
    default: name_by_size(info);
  }
}

void read_short_length(Cursor& in, ColumnInfo& info) {
  const auto size = in.number<uint16_t>();
  if (size == UINT16_MAX) {
    info.framing = Framing::chunks;
    info.field.source_type += "(max)";
    return;
  }
  info.size = size;
  info.field.type.length = info.encoding == Encoding::utf16_text ? size / 2U : size;
  info.field.source_type += fmt::format("({})", info.field.type.length);
}

// Database, schema and name, which only a CLR type needs.
std::string read_type_name(Cursor& in) {
  in.text<uint8_t>();
  in.text<uint8_t>();
  return in.text<uint8_t>();
}

ColumnInfo read_type(Cursor& in) {
  const WireType& wire = wire_type(in.number<uint8_t>());
  ColumnInfo info = start_column(wire);
  if (wire.id == kXml) {
    if (in.number<uint8_t>() != 0) {  // its schema collection
      in.text<uint8_t>();
      in.text<uint8_t>();
      in.text<uint16_t>();
    }
    return info;
  }
  if (wire.id == kClrType) {
    in.number<uint16_t>();
    info.field.source_type = read_type_name(in);
    in.text<uint16_t>();  // assembly
    return info;
  }
  const bool has_size = wire.encoding < Encoding::date || wire.encoding > Encoding::datetimeoffset;
  if (wire.framing == Framing::byte_length && has_size) info.size = in.number<uint8_t>();
  if (wire.framing == Framing::short_length) read_short_length(in, info);
  if (wire.framing == Framing::long_length || wire.framing == Framing::text_pointer) in.number<uint32_t>();
  read_properties(in, info);
  if (wire.framing == Framing::text_pointer) {
    for (auto parts = in.number<uint8_t>(); parts > 0; --parts) in.text<uint16_t>();  // the table's name
  }
  return info;
}

}  // namespace

std::vector<ColumnInfo> read_columns(Cursor& in) {
  constexpr uint16_t kNullableOrUnknown = 0x8001;
  constexpr uint32_t kRowVersion = 0x50;
  const auto count = in.number<uint16_t>();
  if (count == 0 || count == UINT16_MAX) throw malformed("a result set has no columns");
  std::vector<ColumnInfo> columns;
  while (columns.size() < count) {
    const auto user_type = in.number<uint32_t>();
    const auto flags = in.number<uint16_t>();
    ColumnInfo info = read_type(in);
    info.field.name = in.text<uint8_t>();
    info.field.nullable = (flags & kNullableOrUnknown) != 0;
    if (user_type == kRowVersion && info.encoding == Encoding::binary) info.field.source_type = "rowversion";
    columns.push_back(std::move(info));
  }
  return columns;
}

ColumnInfo read_variant_type(MemoryCursor& in) {
  const WireType& wire = wire_type(in.number<uint8_t>());
  if (wire.framing > Framing::short_length) throw malformed("a sql_variant holds a type that it cannot hold");
  ColumnInfo info = start_column(wire);
  MemoryCursor properties(in.counted_bytes<uint8_t>());
  if (wire.encoding == Encoding::guid) info.size = sizeof(Uuid);
  read_properties(properties, info);
  return info;
}

}  // namespace tablehaul::tds
