#include "db/mssql/tds/bulk_encoder.h"

#include <bit>
#include <cmath>

#include "db/mssql/sql_types.h"
#include "db/mssql/tds/bulk_strings.h"
#include "db/mssql/tds/tokens.h"
#include "table/value_text.h"

namespace tablehaul::tds {
namespace {

using loading::ColumnType;
using loading::Faults;
using loading::put;
using loading::Wire;
using mssql::SqlType;

constexpr std::string_view kNull("\0", 1);
// Whatever the precision: Babelfish misreads shorter ones, and Microsoft's own clients send this too.
constexpr uint8_t kDecimalSize = 17;
constexpr int64_t kTicksPerMillisecond = kTicksPerSecond / 1000;

uint8_t time_size(const Type& type) { return type.scale <= 2 ? 3 : type.scale <= 4 ? 4 : 5; }

Framing framing_of(const SqlType& sql, const ColumnType& type) {
  return sql.framing == Framing::short_length && type.type.length == 0 ? Framing::chunks : sql.framing;
}

// What follows the size in a column's description, and also the type of a sql_variant's value.
std::string properties_of(const SqlType& sql, const ColumnType& type) {
  if (sql.encoding == Encoding::decimal)
    return {static_cast<char>(type.type.precision), static_cast<char>(type.type.scale)};
  if (sql.encoding >= Encoding::time && sql.encoding <= Encoding::datetimeoffset)
    return {static_cast<char>(type.type.scale)};
  return sql.encoding == Encoding::code_page_text || sql.encoding == Encoding::utf16_text
             ? type.storage.collation.wire
             : "";
}

void append_type(const ColumnType& type, std::string_view quoted_table, std::string& out) {
  const SqlType& sql = mssql::sql_type_named(type.name);
  const bool is_wide = sql.encoding == Encoding::utf16_text;
  append_number(out, sql.id);
  if (sql.size > 0) append_number(out, sql.size);
  if (sql.encoding == Encoding::decimal) append_number(out, kDecimalSize);
  if (sql.framing == Framing::short_length)
    append_number(out, static_cast<uint16_t>(type.type.length == 0 ? UINT16_MAX
                                                                   : type.type.length * (is_wide ? 2 : 1)));
  if (sql.framing == Framing::long_length) append_number<uint32_t>(out, 8'009);
  if (sql.framing == Framing::text_pointer) append_number<uint32_t>(out, INT32_MAX - (is_wide ? 1 : 0));
  out += properties_of(sql, type);
  if (sql.framing != Framing::text_pointer) return;
  const std::string name = to_utf16(quoted_table);
  append_number(out, static_cast<uint16_t>(name.size() / 2));
  out += name;
}

// A length byte, then that many low bytes of `convert(value, row)`.
template <class T, class Convert>
void add_sized(const Column& values, Wire& wire, uint8_t size, Convert convert) {
  wire.add_values<T>(values, size + size_t{1}, kNull, [=](char* out, T value, size_t row) {
    store(put(out, size), convert(value, row));
    return out + 1 + size;
  });
}

template <class Float>
void add_floats(const Column& values, Wire& wire, Faults& faults) {
  add_sized<Float>(values, wire, sizeof(Float), [&faults](Float value, size_t row) {
    if (!std::isfinite(value)) faults.refuse(row, "is no finite number, as it must be for");
    return value;
  });
}

void add_money(uint8_t size, const Column& values, Wire& wire, Faults& faults) {
  add_sized<Int128>(values, wire, size, [size, &faults](Int128 value, size_t row) {
    if (value != (size == 4 ? static_cast<int32_t>(value) : static_cast<int64_t>(value)))
      faults.refuse(row, "is outside the range of");
    // The high half comes first.
    return std::rotl(static_cast<uint64_t>(value), size == 4 ? 0 : 32);
  });
}

struct DayAndTime {
  explicit DayAndTime(int64_t ticks)
      : day(static_cast<uint64_t>(ticks - kFirstDay * kTicksPerDay) / kTicksPerDay),
        time(static_cast<uint64_t>(ticks - kFirstDay * kTicksPerDay) % kTicksPerDay) {}

  uint64_t day;  // since 0001-01-01
  uint64_t time;
};

// datetime counts 300ths of a second, and smalldatetime minutes. A time between two of them goes to the
// nearer.
void add_datetimes(uint8_t size, const Column& values, Wire& wire, Faults& faults) {
  const bool is_small = size == 4;
  const uint64_t steps_per_day = is_small ? 1'440 : 86'400 * 300;
  const int64_t first_day = is_small ? 0 : -53'690;  // 1753-01-01
  const int64_t last_day = is_small ? UINT16_MAX : kLastDay - kDayOf1900;
  add_sized<int64_t>(values, wire, size, [=, &faults](int64_t ticks, size_t row) {
    const DayAndTime moment(ticks);
    uint64_t steps = is_small ? (moment.time + kTicksPerMinute / 2) / kTicksPerMinute
                              : (moment.time * 3 + 50'000) / 100'000;
    // It is shown to the millisecond, and to seven digits once it is cast to datetime2.
    const bool is_exact = is_small ? moment.time == steps * kTicksPerMinute
                                   : moment.time == (steps * 10 + 1) / 3 * kTicksPerMillisecond ||
                                         moment.time == (steps * 100'000 + 1) / 3;
    if (!is_exact) faults.lose(Loss::time_precision, row, "is more precise than");
    int64_t day = static_cast<int64_t>(moment.day) + kFirstDay - kDayOf1900;
    if (steps == steps_per_day) {
      ++day;
      steps = 0;
    }
    if (day < first_day || day > last_day) faults.refuse(row, "is outside the range of");
    return static_cast<uint32_t>(day) | steps << (4 * size);
  });
}

void add_times(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  const uint8_t size = time_size(type.type);
  // Exact, since the value is a multiple of the unit, and far quicker than dividing by a variable.
  const double per_tick = 1.0 / static_cast<double>(kPowersOfTen.at(size_t{kTickDigits} - type.type.scale));
  const auto in_units = [=](uint64_t ticks) {
    return static_cast<uint64_t>(
        static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(ticks)) * per_tick + 0.25));
  };
  const auto time_then_day = [=](int64_t ticks, size_t /*row*/) {
    const DayAndTime moment(ticks);
    return in_units(moment.time) | moment.day << (8 * size);
  };
  if (type.type.kind == Kind::time) {
    add_sized<int64_t>(values, wire, size,
                       [=](int64_t ticks, size_t) { return in_units(static_cast<uint64_t>(ticks)); });
  } else if (type.type.kind == Kind::timestamp) {
    add_sized<int64_t>(values, wire, size + 3, time_then_day);
  } else {
    add_sized<OffsetTimestamp>(values, wire, size + 5, [=, &faults](OffsetTimestamp value, size_t row) {
      if (std::abs(value.offset_minutes) > int64_t{14} * 60)
        faults.refuse(row, "has an offset of more than the 14 hours of");
      return time_then_day(value.utc_ticks, row) | UInt128{static_cast<uint16_t>(value.offset_minutes)}
                                                       << (8 * (size + 3));
    });
  }
}

// Each value is of the column's own logical type: its length, that type, and then its usual bytes.
void add_variants(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  Type held = values.type;
  if (!has_fixed_width(held.kind))
    held = held.kind == Kind::binary ? Type{.kind = Kind::binary, .length = 8'000} : Type{.length = 4'000};
  const ColumnType inner = mssql::type_for(held, {.collation = type.storage.collation});
  const SqlType& sql = mssql::sql_type_named(inner.name);
  Wire plain;
  encode_bulk_values(inner, values, plain, faults);
  std::string properties = properties_of(sql, inner);
  const size_t prefix = sql.framing == Framing::short_length ? 2 : 1;
  if (prefix == 2) append_number<uint16_t>(properties, 8'000);
  const std::string head =
      std::string{static_cast<char>(sql.id_in_variant), static_cast<char>(properties.size())} + properties;
  wire.add(values, plain.bytes.size() + values.rows * (4 + head.size()), std::string_view("\0\0\0\0", 4),
           [&](char* out, size_t row) {
             const size_t start = plain.ends()[row] + prefix;
             const size_t size = plain.ends()[row + 1] - start;
             out = std::ranges::copy(head, put(out, static_cast<uint32_t>(head.size() + size))).out;
             return copy_padded(out, plain.bytes.data() + start, size);
           });
}

}  // namespace

std::string bulk_declaration(const ColumnType& type) {
  return type.declaration.starts_with(type.name) ? type.declaration : type.name + "(max)";
}

std::string encode_bulk_start(const std::vector<loading::TargetColumn>& columns,
                              std::string_view quoted_table) {
  constexpr uint16_t kNullable = 0x01;
  constexpr uint16_t kWritable = 0x04;
  constexpr uint16_t kIdentity = 0x10;
  std::string out;
  append_number(out, Token::columns);
  append_number(out, static_cast<uint16_t>(columns.size()));
  for (const loading::TargetColumn& column : columns) {
    append_number<uint32_t>(out, 0);  // no alias type
    append_number<uint16_t>(
        out, kWritable | (column.nullable ? kNullable : 0) | (column.is_identity ? kIdentity : 0));
    append_type(column.type, quoted_table, out);
    const std::string name = to_utf16(column.name);
    append_number(out, static_cast<uint8_t>(name.size() / 2));
    out += name;
  }
  return out;
}

std::string encode_bulk_end() { return static_cast<char>(Token::done) + std::string(Done::kSize, '\0'); }

void encode_bulk_values(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  const SqlType& sql = mssql::sql_type_named(type.name);
  switch (sql.encoding) {
    case Encoding::bit:
    case Encoding::integer:
      add_sized<int64_t>(values, wire, sql.size, [](int64_t value, size_t) { return value; });
      break;
    case Encoding::floating:
      sql.size == 4 ? add_floats<float>(values, wire, faults) : add_floats<double>(values, wire, faults);
      break;
    case Encoding::money: add_money(sql.size, values, wire, faults); break;
    case Encoding::decimal:
      wire.add_values<Int128>(values, kDecimalSize + 1, kNull, [](char* out, Int128 value, size_t) {
        return put(put<uint8_t>(put(out, kDecimalSize), value < 0 ? 0 : 1), magnitude_of<UInt128>(value));
      });
      break;
    case Encoding::datetime: add_datetimes(sql.size, values, wire, faults); break;
    case Encoding::date:
      add_sized<int32_t>(values, wire, 3, [](int32_t day, size_t) { return day - kFirstDay; });
      break;
    case Encoding::time:
    case Encoding::datetime2:
    case Encoding::datetimeoffset: add_times(type, values, wire, faults); break;
    case Encoding::guid:
      add_sized<Uuid>(values, wire, sql.size,
                      [](const Uuid& value, size_t) { return swap_guid_groups(value); });
      break;
    case Encoding::variant: add_variants(type, values, wire, faults); break;
    case Encoding::binary:
    case Encoding::code_page_text:
    case Encoding::utf16_text: encode_bulk_strings(type, framing_of(sql, type), values, wire, faults); break;
  }
}

}  // namespace tablehaul::tds
