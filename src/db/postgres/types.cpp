#include "db/postgres/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "db/postgres/numeric.h"
#include "db/postgres/temporal.h"
#include "table/transcode.h"
#include "table/values.h"

namespace tablehaul::postgres {
namespace {

constexpr Oid kVarchar = 1043;
constexpr Oid kPaddedChar = 1042;
constexpr int kModifierBias = 4;

struct KnownType {
  Oid oid;
  Kind kind;
  std::string_view name;
  std::string_view cast;
};

constexpr std::array<KnownType, 25> kKnownTypes{{
    {16, Kind::boolean, "boolean", ""},
    {17, Kind::binary, "bytea", ""},
    {19, Kind::string, "name", ""},
    {20, Kind::int64, "bigint", ""},
    {21, Kind::int16, "smallint", ""},
    {23, Kind::int32, "integer", ""},
    {25, Kind::string, "text", ""},
    {114, Kind::string, "json", ""},
    {142, Kind::string, "xml", "text"},
    {700, Kind::float32, "real", ""},
    {701, Kind::float64, "double precision", ""},
    {790, Kind::number, "money", "numeric"},
    {869, Kind::string, "inet", "text"},
    {kPaddedChar, Kind::string, "character", ""},
    {kVarchar, Kind::string, "character varying", ""},
    {1082, Kind::date, "date", ""},
    {1083, Kind::time, "time", ""},
    {1114, Kind::timestamp, "timestamp", ""},
    {1184, Kind::timestamp_offset, "timestamptz", ""},
    {1186, Kind::string, "interval", "text"},
    {1266, Kind::string, "timetz", "text"},
    {1562, Kind::string, "bit varying", "text"},
    {1700, Kind::number, "numeric", ""},
    {2950, Kind::uuid, "uuid", ""},
    {3802, Kind::string, "jsonb", "text"},
}};

bool is_temporal(Kind kind) { return kind >= Kind::date && kind <= Kind::timestamp_offset; }

void apply_modifier(ColumnInfo& column, int modifier) {
  Type& type = column.field.type;
  if (is_temporal(type.kind) && type.kind != Kind::date)
    type.scale = static_cast<uint8_t>(modifier < 0 ? 6 : modifier);
  if (modifier < kModifierBias) return;
  const int value = modifier - kModifierBias;
  if (column.type == kVarchar || column.type == kPaddedChar) {
    type.length = static_cast<uint32_t>(value);
    column.field.source_type += fmt::format("({})", value);
  } else if (type.kind == Kind::number) {
    const int precision = value >> 16;
    const int scale = ((value & 0x7FF) ^ 0x400) - 0x400;  // eleven bits with a sign
    column.field.source_type += fmt::format("({},{})", precision, scale);
    column.scale = scale;
    if (precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision) {
      type = {.kind = Kind::decimal,
              .precision = static_cast<uint8_t>(precision),
              .scale = static_cast<uint8_t>(scale)};
    }
  }
}

[[noreturn]] void refuse_value(const Place& place, size_t row) {
  place.refuse(row, "the server sent a value that is impossible for its type",
               "Cast the column to text in a --query.");
}

// `parse` returns a value, or nothing if the bytes are impossible.
template <class T, class Parse>
ColumnDecoder decoder_of(const Type& type, Parse parse) {
  return [=](const RawColumn& raw, Column& column, const Place& place) {
    gather_values<T>(raw, type, column, [&](std::string_view bytes, size_t row) {
      const std::optional<T> value = parse(bytes);
      if (!value) refuse_value(place, row);
      return *value;
    });
  };
}

template <class T, class Wire, class Bits = Wire>
ColumnDecoder big_endian(const Type& type) {
  return decoder_of<T>(type, [](std::string_view bytes) -> std::optional<T> {
    if (bytes.size() != sizeof(Wire)) return std::nullopt;
    return std::bit_cast<Wire>(std::byteswap(load<Bits>(bytes.data())));
  });
}

template <class Float>
ColumnDecoder float_text(const Type& type) {
  return decoder_of<Float>(type, [](std::string_view text) -> std::optional<Float> {
    Float value = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    return end == text.end() && failure == std::errc() ? std::optional(value) : std::nullopt;
  });
}

ColumnDecoder string_decoder() {
  return [scratch = std::make_shared<Buffer>()](const RawColumn& raw, Column& column, const Place& place) {
    gather_bytes(raw, Type{}, column);
    transcode_utf8(column, *scratch, place);
  };
}

}  // namespace

ColumnInfo column_of_type(Oid type, int modifier) {
  const auto* known = std::ranges::find(kKnownTypes, type, &KnownType::oid);
  if (known == kKnownTypes.end())
    return {.field = {.source_type = fmt::format("oid {}", type)}, .type = type, .cast = "text"};
  ColumnInfo column{.field = {.type = {.kind = known->kind}, .source_type = std::string(known->name)},
                    .type = type,
                    .cast = known->cast};
  apply_modifier(column, modifier);
  return column;
}

std::vector<ColumnInfo> columns_of(const PGresult* result) {
  std::vector<ColumnInfo> columns;
  for (int index = 0; index < PQnfields(result); ++index)
    columns.emplace_back(column_of_type(PQftype(result, index), PQfmod(result, index))).field.name =
        PQfname(result, index);
  return columns;
}

ColumnDecoder make_binary_decoder(const ColumnInfo& column) {
  const Type& type = column.field.type;
  if (is_temporal(type.kind)) return make_temporal_decoder(type, /*is_binary=*/true);
  switch (type.kind) {
    case Kind::boolean: return big_endian<int64_t, uint8_t>(type);
    case Kind::int16: return big_endian<int64_t, int16_t>(type);
    case Kind::int32: return big_endian<int64_t, int32_t>(type);
    case Kind::int64: return big_endian<int64_t, int64_t>(type);
    case Kind::float32: return big_endian<float, float, uint32_t>(type);
    case Kind::float64: return big_endian<double, double, uint64_t>(type);
    case Kind::decimal:
    case Kind::number:
      return [](const RawColumn& raw, Column& out, const Place& place) {
        gather_appending(raw, Type{}, out, [&](std::string_view bytes, size_t row, Buffer& text) {
          if (!append_numeric(bytes, text)) refuse_value(place, row);
        });
      };
    case Kind::uuid:
      return decoder_of<Uuid>(type, [](std::string_view bytes) {
        return bytes.size() == sizeof(Uuid) ? std::optional(load<Uuid>(bytes.data())) : std::nullopt;
      });
    case Kind::binary:
      return [type](const RawColumn& raw, Column& out, const Place&) { gather_bytes(raw, type, out); };
    default: return string_decoder();
  }
}

ColumnDecoder make_text_decoder(const ColumnInfo& column) {
  const Type& type = column.field.type;
  if (is_temporal(type.kind)) return make_temporal_decoder(type, /*is_binary=*/false);
  switch (type.kind) {
    case Kind::boolean:
      return decoder_of<int64_t>(
          type, [](std::string_view text) { return std::optional<int64_t>(text == "t" ? 1 : 0); });
    case Kind::float32: return float_text<float>(type);
    case Kind::float64: return float_text<double>(type);
    case Kind::binary:
      return [type](const RawColumn& raw, Column& out, const Place& place) {
        gather_appending(raw, type, out, [&](std::string_view text, size_t row, Buffer& bytes) {
          const std::optional<std::string> value =
              text.starts_with("\\x") ? parse_hex(text.substr(2)) : std::nullopt;
          if (!value) refuse_value(place, row);
          bytes.append(*value);
        });
      };
    default: return string_decoder();  // integers, numerics and UUIDs are spelled as we spell them
  }
}

}  // namespace tablehaul::postgres
