#pragma once

// How single values are spelled as text. Each function writes at `out` and returns the end. It may
// overwrite bytes past that end, but never more than kMaxValueText from `out`.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/buffer.h"
#include "table/values.h"

namespace tablehaul {

inline constexpr size_t kMaxValueText = 96;

namespace digits {

inline constexpr uint64_t kZeros = 0x3030303030303030;
inline constexpr uint64_t kEightDigits = 100'000'000;

// Splits four 16-bit lanes, each below 100, into their two digits.
inline uint64_t split_pairs(uint64_t pairs) {
  const uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
  return tens | (pairs - 10 * tens) << 8;
}

// The eight digits of a number below 10^8, one in each byte, the first digit in the lowest.
inline uint64_t eight(uint64_t number) {
  const uint64_t high = static_cast<uint32_t>(number) / 10'000;
  const uint64_t halves = high | (number - high * 10'000) << 32;
  const uint64_t hundreds = (halves * 10'486 >> 20) & 0x0000007F0000007F;
  return split_pairs(hundreds | (halves - 100 * hundreds) << 16);
}

// Writes such digits without leading zeros, but at least the last `least`, which is 1 to 8.
inline char* write_trimmed(char* out, uint64_t eight_digits, int least) {
  const int skipped = std::countr_zero(eight_digits | uint64_t{1} << (64 - 8 * least)) / 8;
  store(out, (eight_digits | kZeros) >> (8 * skipped));
  return out + 8 - skipped;
}

inline char* write_eight(char* out, uint64_t number) {
  store(out, eight(number) | kZeros);
  return out + 8;
}

}  // namespace digits

inline char* write_unsigned(char* out, uint64_t number) {
  using digits::kEightDigits;
  if (number < kEightDigits) return digits::write_trimmed(out, digits::eight(number), 1);
  const uint64_t high = number / kEightDigits;
  if (high < kEightDigits) {
    out = digits::write_trimmed(out, digits::eight(high), 1);
  } else {
    out = digits::write_trimmed(out, digits::eight(high / kEightDigits), 1);
    out = digits::write_eight(out, high % kEightDigits);
  }
  return digits::write_eight(out, number % kEightDigits);
}

inline char* write_integer(char* out, int64_t number) {
  *out = '-';
  const auto bits = static_cast<uint64_t>(number);
  return write_unsigned(out + (number < 0 ? 1 : 0), number < 0 ? 0 - bits : bits);
}

char* write_long_decimal(char* out, UInt128 magnitude, int scale);

// At full scale, with a zero before the point: -0.2500.
inline char* write_decimal(char* out, Int128 scaled, int scale) {
  *out = '-';
  const auto sign = static_cast<UInt128>(scaled >> 127);
  const UInt128 magnitude = (static_cast<UInt128>(scaled) ^ sign) - sign;
  out += static_cast<size_t>(sign & 1);
  if ((magnitude >> 64) != 0 || scale > 7) return write_long_decimal(out, magnitude, scale);
  const auto number = static_cast<uint64_t>(magnitude);
  if (scale == 0) return write_unsigned(out, number);

  uint64_t last_eight = 0;
  if (number < digits::kEightDigits) {
    last_eight = digits::eight(number);
    out = digits::write_trimmed(out, last_eight, scale + 1);
  } else {
    last_eight = digits::eight(number % digits::kEightDigits);
    out = digits::write_trimmed(write_unsigned(out, number / digits::kEightDigits), last_eight, 8);
  }
  out[-scale] = '.';
  store(out - scale + 1, (last_eight | digits::kZeros) >> (64 - 8 * scale));
  return out + 1;
}

// The fewest digits that read back to the same bits; or NaN, Infinity, -Infinity.
char* write_float(char* out, float number);
char* write_float(char* out, double number);

// `day` must lie from kFirstDay to kLastDay. The arithmetic is Neri and Schneider's, on years that start in
// March.
inline char* write_date(char* out, int32_t day) {
  const uint32_t quarter_days = 4 * static_cast<uint32_t>(day + 719'468) + 3;
  uint32_t century = quarter_days / 146'097;
  const uint32_t in_century = quarter_days % 146'097 | 3;
  uint32_t year = in_century / 1'461;
  const uint32_t day_of_year = in_century % 1'461 / 4;
  const uint32_t month_and_day = 2'141 * day_of_year + 197'913;
  const uint32_t next_year = day_of_year >= 306 ? 1 : 0;
  const uint64_t month = (month_and_day >> 16) - 12 * next_year;
  const uint64_t day_of_month = (month_and_day & 0xFFFF) / 2'141 + 1;
  year += next_year;
  if (year == 100) [[unlikely]] {
    year = 0;
    ++century;
  }
  const uint64_t text =
      digits::split_pairs(century | year << 16 | month << 32 | day_of_month << 48) | digits::kZeros;
  store(out, (text & 0xFFFFFFFF) | (text >> 32 & 0xFFFF) << 40 | 0x2D00002D00000000);  // yyyy-mm-
  store(out + 8, static_cast<uint16_t>(text >> 48));
  return out + 10;
}

// 13:05:09.997, with `scale` digits after the point.
inline char* write_time(char* out, int64_t ticks, int scale) {
  const auto seconds = static_cast<uint32_t>(static_cast<uint64_t>(ticks) / kTicksPerSecond);
  const uint64_t text =
      digits::split_pairs(seconds / 3600 | (seconds / 60 % 60) << 16 | uint64_t{seconds % 60} << 32) |
      digits::kZeros;
  store(out, (text & 0xFFFF) | (text >> 16 & 0xFFFF) << 24 | (text >> 32) << 48 | 0x00003A00003A0000);
  if (scale == 0) return out + 8;
  digits::write_eight(out + 8, static_cast<uint64_t>(ticks - seconds * kTicksPerSecond));
  out[8] = '.';  // over the first of eight digits, which is 0
  return out + 9 + scale;
}

inline char* write_timestamp(char* out, int64_t ticks, int scale) {
  const auto since_first_day = static_cast<uint64_t>(ticks - kFirstDay * kTicksPerDay);
  out = write_date(out, static_cast<int32_t>(since_first_day / kTicksPerDay) + kFirstDay);
  *out = ' ';
  return write_time(out + 1, static_cast<int64_t>(since_first_day % kTicksPerDay), scale);
}

// The local time, then its offset: 2020-01-01 01:30:00+05:30.
inline char* write_offset_timestamp(char* out, OffsetTimestamp value, int scale) {
  out = write_timestamp(out, value.utc_ticks + value.offset_minutes * kTicksPerMinute, scale);
  *out = value.offset_minutes < 0 ? '-' : '+';
  write_time(out + 1, std::abs(value.offset_minutes) * kTicksPerMinute, 0);
  return out + 6;
}

char* write_uuid(char* out, const Uuid& uuid);

}  // namespace tablehaul
