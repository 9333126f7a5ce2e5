#include "db/postgres/copy_encoder.h"

#include <bit>

#include "db/load/session.h"
#include "db/postgres/numeric.h"
#include "db/postgres/temporal.h"

namespace tablehaul::postgres {
namespace {

using loading::Faults;
using loading::kEndOfTime;
using loading::put;
using loading::Wire;

constexpr std::string_view kNull = "\xFF\xFF\xFF\xFF";
constexpr size_t kLongestValue = kGiB - kKiB;

char* put_length(char* out, size_t length) { return put(out, std::byteswap(static_cast<uint32_t>(length))); }

template <class T, class Convert>
void add_big_endian(const Column& values, Wire& wire, Convert convert) {
  constexpr size_t kSize = sizeof(convert(T{}, 0));
  wire.add_values<T>(values, 4 + kSize, kNull, [=](char* out, T value, size_t row) {
    return put(put_length(out, kSize), std::byteswap(convert(value, row)));
  });
}

template <class Integer>
void add_integers(const Column& values, Wire& wire) {
  add_big_endian<int64_t>(values, wire, [](int64_t value, size_t) { return static_cast<Integer>(value); });
}

// PostgreSQL's own infinities are the highest and the lowest number.
template <class T>
T unless_infinite(T value, T finite) {
  return value == kEndOfTime<T> ? value : value == -kEndOfTime<T> ? std::numeric_limits<T>::min() : finite;
}

int64_t microseconds_since_2000(int64_t ticks) {
  return unless_infinite(ticks, ticks / kTicksPerMicrosecond - kDayOf2000 * kMicrosecondsPerDay);
}

// `write` puts a numeric at its first argument, and returns the end.
char* put_numeric(char* out, auto write) {
  char* end = write(out + 4);
  put_length(out, static_cast<size_t>(end - out - 4));
  return end;
}

void add_long_numbers(std::optional<int> scale, const Column& values, Wire& wire, Faults& faults) {
  size_t most = 0;
  for (size_t row = 0; row < values.rows; ++row) most += values.bytes_at(row).size() + 24;
  wire.add(values, most, kNull, [&](char* out, size_t row) {
    return put_numeric(out, [&](char* at) {
      char* end = write_numeric(at, values.bytes_at(row), scale);
      if (end == nullptr) faults.refuse(row, "has more digits than");
      return end == nullptr ? at : end;
    });
  });
}

void add_strings(const loading::ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  const bool is_text = type.type.kind != Kind::binary;
  const bool has_nul = is_text && values.data.view().contains('\0');
  const bool is_jsonb = type.name == "jsonb";
  const size_t most = type.type.length > 0 ? type.type.length : kLongestValue;
  const auto write_with_care = [&](char* out, std::string_view value, size_t row) {
    std::string kept(value.substr(0, kLongestValue));
    if (value.size() > kLongestValue) faults.refuse(row, "is longer than the 1 GB that fits in");
    if (is_text && std::erase(kept, '\0') > 0)
      faults.lose(Loss::nul, row, "holds a NUL, which PostgreSQL does not allow in");
    if (type.type.length > 0) kept.resize(loading::within_characters(kept, most, row, faults).size());
    out = put_length(out, kept.size() + (is_jsonb ? 1 : 0));
    if (is_jsonb) *out++ = 1;  // the version of its binary form, which is text
    return std::ranges::copy(kept, out).out;
  };
  wire.add_strings(values, 5, kNull, [=, &write_with_care](char* out, std::string_view value, size_t row) {
    if (has_nul || is_jsonb || value.size() > most) [[unlikely]] {
      return write_with_care(out, value, row);
    }
    return copy_padded(put_length(out, value.size()), value.data(), value.size());
  });
}

}  // namespace

void encode_copy_values(const loading::ColumnType& type, const Column& values, Wire& wire, Faults& faults) {
  switch (type.type.kind) {
    case Kind::boolean: add_integers<uint8_t>(values, wire); break;
    case Kind::uint8:
    case Kind::int16: add_integers<int16_t>(values, wire); break;
    case Kind::int32: add_integers<int32_t>(values, wire); break;
    case Kind::int64: add_integers<int64_t>(values, wire); break;
    case Kind::float32:
      add_big_endian<uint32_t>(values, wire, [](uint32_t bits, size_t) { return bits; });
      break;
    case Kind::float64:
      add_big_endian<uint64_t>(values, wire, [](uint64_t bits, size_t) { return bits; });
      break;
    case Kind::decimal:
      wire.add_values<Int128>(values, 40, kNull, [scale = type.type.scale](char* out, Int128 value, size_t) {
        return put_numeric(out, [=](char* at) {
          return value == loading::kDecimalNaN ? write_numeric(at, "NaN", std::nullopt)
                                               : write_scaled_numeric(at, value, scale);
        });
      });
      break;
    case Kind::number: add_long_numbers(type.rounds_at, values, wire, faults); break;
    case Kind::date:
      add_big_endian<int32_t>(values, wire, [](int32_t day, size_t) {
        return unless_infinite(day, static_cast<int32_t>(day - kDayOf2000));
      });
      break;
    case Kind::time:
      add_big_endian<int64_t>(values, wire,
                              [](int64_t ticks, size_t) { return ticks / kTicksPerMicrosecond; });
      break;
    case Kind::timestamp:
      add_big_endian<int64_t>(values, wire,
                              [](int64_t ticks, size_t) { return microseconds_since_2000(ticks); });
      break;
    case Kind::timestamp_offset:
      add_big_endian<OffsetTimestamp>(values, wire, [&faults](OffsetTimestamp value, size_t row) {
        if (value.offset_minutes != 0)
          faults.lose(Loss::time_offset, row, "has an offset, which is not kept by");
        return microseconds_since_2000(value.utc_ticks);
      });
      break;
    case Kind::uuid:
      wire.add_values<Uuid>(values, 20, kNull, [](char* out, const Uuid& value, size_t) {
        return put(put_length(out, sizeof value), value);
      });
      break;
    case Kind::binary:
    case Kind::string:
    case Kind::variant: add_strings(type, values, wire, faults); break;
  }
}

}  // namespace tablehaul::postgres
