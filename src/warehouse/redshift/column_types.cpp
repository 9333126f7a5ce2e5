#include "warehouse/redshift/column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "table/values.h"

namespace tablehaul::redshift {

Type type_to_write(const Type& type, const Dialect& dialect) {
  const bool is_parquet = !dialect.is_delimited();
  if (type.kind == Kind::decimal && type.scale == kMaxDecimalDigits) return {};
  if (is_parquet && (type.kind == Kind::time || type.kind == Kind::uuid)) return {};
  if (is_parquet && type.kind == Kind::uint8) return {.kind = Kind::int16};
  Type written = type;
  // DECIMAL(19) is kept in 64 bits, which cannot hold every number of 19 digits.
  if (type.kind == Kind::decimal && type.precision == 19) written.precision = 20;
  if (has_seconds(type.kind)) written.scale = std::min<uint8_t>(type.scale, 6);
  return written;
}

std::string declaration_for(const Field& field, const ColumnProfile& seen) {
  const Type type = type_to_write(seen.seen_type.value_or(field.type), Dialect());
  // Later loads should fit too: a declared character takes up to three bytes, and a UTF-16 pair four.
  const auto size = [&](uint64_t declared, uint64_t most) {
    return std::min(declared >= seen.most_bytes && declared > 0
                        ? declared
                        : std::bit_ceil(std::max<uint64_t>(seen.most_bytes, 16)),
                    most);
  };
  switch (type.kind) {
    case Kind::boolean: return "BOOLEAN";
    case Kind::uint8:
    case Kind::int16: return "SMALLINT";
    case Kind::int32: return "INTEGER";
    case Kind::int64: return "BIGINT";
    case Kind::float32: return "REAL";
    case Kind::float64: return "DOUBLE PRECISION";
    case Kind::decimal: return fmt::format("DECIMAL({},{})", type.precision, type.scale);
    case Kind::date: return "DATE";
    case Kind::time: return "TIME";
    case Kind::timestamp: return "TIMESTAMP";
    case Kind::timestamp_offset: return "TIMESTAMPTZ";
    case Kind::uuid: return "CHAR(36)";
    case Kind::binary: return fmt::format("VARBYTE({})", size(type.length, kLongestVarbyte));
    default: return fmt::format("VARCHAR({})", size(uint64_t{3} * type.length, kLongestVarchar));
  }
}

}  // namespace tablehaul::redshift
