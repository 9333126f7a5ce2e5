#include "warehouse/microsoft/column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace tablehaul::warehouse {
namespace {

constexpr uint8_t kFabricDigits = 6;

std::string sized(std::string_view name, uint64_t declared, uint64_t needed, uint64_t most) {
  if (needed > most) return fmt::format("{}(max)", name);
  const uint64_t length = declared >= needed && declared > 0
                              ? declared
                              : std::max(declared, std::bit_ceil(std::max<uint64_t>(needed, 16)));
  return fmt::format("{}({})", name, std::min(length, most));
}

Type type_to_load(Target target, const Field& field, const ColumnProfile& seen) {
  if (!seen.seen_type) return field.type;
  const Type& type = *seen.seen_type;
  // The files keep the text as it was, and not every loader takes "true" or a seventh digit.
  const bool is_safe = type.kind != Kind::boolean &&
                       (target != Target::fabric || !has_seconds(type.kind) || type.scale <= kFabricDigits);
  return is_safe ? type : Type{};
}

}  // namespace

SqlColumn column_for(Target target, const Field& field, const ColumnProfile& seen) {
  const Type type = type_to_load(target, field, seen);
  const bool is_fabric = target == Target::fabric;
  const int scale = is_fabric ? std::min(type.scale, kFabricDigits) : type.scale;
  const auto plain = [&](std::string name) { return SqlColumn{.kind = type.kind, .type = std::move(name)}; };
  const auto from_text = [&](std::string name) {
    return SqlColumn{.kind = type.kind, .type = std::move(name), .text_type = "varchar(36)"};
  };
  switch (type.kind) {
    case Kind::boolean: return plain("bit");
    case Kind::uint8: return plain(is_fabric ? "smallint" : "tinyint");
    case Kind::int16: return plain("smallint");
    case Kind::int32: return plain("int");
    case Kind::int64: return plain("bigint");
    case Kind::float32: return plain("real");
    case Kind::float64: return plain("float");
    case Kind::decimal: return plain(fmt::format("decimal({},{})", type.precision, type.scale));
    case Kind::date: return from_text("date");
    case Kind::time: return from_text(fmt::format("time({})", scale));
    case Kind::timestamp: return from_text(fmt::format("datetime2({})", scale));
    // Fabric has no type with an offset.
    case Kind::timestamp_offset:
      return is_fabric ? plain("varchar(34)") : from_text(fmt::format("datetimeoffset({})", scale));
    case Kind::uuid: return from_text("uniqueidentifier");
    case Kind::binary:
      return {.kind = type.kind,
              .type = sized("varbinary", type.length, seen.most_bytes, 8'000),
              .text_type = sized("varchar", 0, 2 * seen.most_bytes, 8'000)};
    // Fabric's varchar is UTF-8, and its length is in bytes.
    default:
      return plain(is_fabric ? sized("varchar", type.length, seen.most_bytes, 8'000)
                             : sized("nvarchar", type.length, seen.most_units, 4'000));
  }
}

}  // namespace tablehaul::warehouse
