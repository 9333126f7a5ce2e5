#pragma once

// How single values are spelled as text. Each function writes at `out` and returns the end. It may
// overwrite bytes past that end, but never more than kMaxValueText from `out`.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/buffer.h"
#include "table/values.h"

namespace tablehaul {

inline constexpr size_t kMaxValueText = 96;

namespace digits {

inline constexpr uint64_t kZeros = 0x3030303030303030;
inline constexpr uint64_t kEightDigits = 100'000'000;

// Text is held in integers here, with its first character in the lowest byte.
extern const std::array<uint32_t, 10'000> kFour;  // "0000" to "9999"
// For a year that starts in March: "-03-01" to "-02-29", with the top byte 1 from January on.
extern const std::array<uint64_t, 366> kMonthAndDay;

// The eight digits of a number below 10^8.
inline uint64_t eight(uint64_t number) {
  const uint32_t high = static_cast<uint32_t>(number) / 10'000;
  return kFour[high] | uint64_t{kFour[static_cast<uint32_t>(number) - high * 10'000]} << 32;
}

// Writes such digits without leading zeros, but at least the last `least`, which is 1 to 8.
inline char* write_trimmed(char* out, uint64_t eight_digits, int least) {
  const int skipped_bits = std::countr_zero((eight_digits ^ kZeros) | uint64_t{1} << (64 - 8 * least)) & 56;
  store(out, eight_digits >> skipped_bits);
  return out + 8 - skipped_bits / 8;
}

inline char* write_eight(char* out, uint64_t number) {
  store(out, eight(number));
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

template <class Unsigned = uint64_t>
Unsigned magnitude_of(auto number) {
  return number < 0 ? 0 - static_cast<Unsigned>(number) : static_cast<Unsigned>(number);
}

inline char* write_integer(char* out, int64_t number) {
  *out = '-';
  return write_unsigned(out + (number < 0 ? 1 : 0), magnitude_of(number));
}

// The rest of write_decimal, which has already put a minus at `out`.
char* write_long_decimal(char* out, Int128 scaled, int scale);

// At full scale, with a zero before the point: -0.2500.
inline char* write_decimal(char* out, Int128 scaled, int scale) {
  *out = '-';
  const auto low = static_cast<int64_t>(scaled);
  if (low != scaled || scale > 7) return write_long_decimal(out, scaled, scale);
  const uint64_t number = magnitude_of(low);
  out += low < 0 ? 1 : 0;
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
  store(out - scale + 1, last_eight >> (64 - 8 * scale));
  return out + 1;
}

// The fewest digits that read back to the same bits; or NaN, Infinity, -Infinity.
char* write_float(char* out, float number);
char* write_float(char* out, double number);

// `day` must lie from kFirstDay to kLastDay. The arithmetic is Neri and Schneider's, on years that start in
// March.
inline char* write_date(char* out, int32_t day) {
  const uint32_t quarter_days = 4 * static_cast<uint32_t>(day + 719'468) + 3;
  const uint32_t in_century = quarter_days % 146'097 | 3;
  const uint64_t month_and_day = digits::kMonthAndDay[in_century % 1'461 / 4];
  store(out, digits::kFour[quarter_days / 146'097 * 100 + in_century / 1'461 + (month_and_day >> 56)]);
  store(out + 4, month_and_day);
  return out + 10;
}

// 13:05:09.997, with `scale` digits after the point.
inline char* write_time(char* out, int64_t ticks, int scale) {
  const auto seconds = static_cast<uint32_t>(static_cast<uint64_t>(ticks) / kTicksPerSecond);
  const auto two = [](uint32_t number) -> uint64_t { return digits::kFour[number] >> 16; };
  store(out,
        two(seconds / 3600) | two(seconds / 60 % 60) << 24 | two(seconds % 60) << 48 | 0x00003A00003A0000);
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
