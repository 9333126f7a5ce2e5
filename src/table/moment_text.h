#pragma once

// Reading dates and times from text.

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "table/spelling.h"
#include "table/values.h"

namespace tablehaul {

struct Moment {
  std::optional<int32_t> day;
  std::optional<int64_t> ticks;  // since midnight
  std::optional<int> offset_minutes;
  int fraction_digits = 0;
  bool is_finer_than_ticks = false;
  bool depends_on_order = false;  // then `day` is unset while the order is unknown
  bool is_iso = true;             // 2024-02-29, 13:05:09.997, or both with a space or T between

  int64_t utc_ticks() const {
    return day.value_or(0) * kTicksPerDay + ticks.value_or(0) - offset_minutes.value_or(0) * kTicksPerMinute;
  }
};

// Reads 2024-02-29, 2024/2/29, 20240229, 29.02.2024, 02/29/2024, 29-Feb-2024 and February 29, 2024; a time
// such as 1:05 PM or 13:05:09.997; and Z or an offset. A year of two digits is never guessed at.
std::optional<Moment> parse_moment(std::string_view text, DateOrder order);

// Days since 1970-01-01, if there is such a date from year 1 to 9999.
[[gnu::always_inline]] inline std::optional<int32_t> day_of(uint32_t year, uint32_t month, uint32_t day) {
  static constexpr std::array<uint8_t, 12> kLengths{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  static constexpr std::array<uint16_t, 12> kSinceMarch{306, 337, 0,   31,  61,  92,
                                                        122, 153, 184, 214, 245, 275};
  if (year - 1 >= 9999 || month - 1 >= 12) return std::nullopt;
  if (day - 1 >= kLengths[month - 1]) [[unlikely]] {
    const bool is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (month != 2 || day != 29 || !is_leap_year) return std::nullopt;
  }
  const uint32_t years = year - (month < 3 ? 1 : 0);
  return static_cast<int32_t>(1461 * years / 4 - years / 100 + years / 400 + kSinceMarch[month - 1] + day) -
         719'469;
}

// The fast ways for ISO text, which must lie in a Buffer. They decline all else.
[[gnu::always_inline]] inline std::optional<int32_t> parse_iso_date(const char* text) {
  const uint64_t head = load<uint64_t>(text) ^ 0x2D30302D30303030;  // 0000-00-
  const uint64_t digits =
      (head & 0xFFFFFFFF) | (head >> 40 & 0xFFFF) << 32 | uint64_t{load<uint16_t>(text + 8) ^ 0x3030U} << 48;
  if ((((digits | (digits + 0x7676767676767676)) & 0x8080808080808080) | (head & 0xFF0000FF00000000)) != 0)
    return std::nullopt;
  const uint64_t pairs = digits * 2561 >> 8;
  const auto pair = [&](int index) { return static_cast<uint32_t>(pairs >> (16 * index) & 0xFF); };
  return day_of(100 * pair(0) + pair(1), pair(2), pair(3));
}

[[gnu::always_inline]] inline std::optional<int64_t> parse_iso_time(std::string_view text, int scale) {
  if (text.size() != 8 && (text.size() - 10 >= static_cast<size_t>(scale) || text[8] != '.'))
    return std::nullopt;
  const uint64_t clock = load<uint64_t>(text.data()) ^ 0x30303A30303A3030;  // 00:00:00
  bool is_valid = ((clock | (clock + 0x76767F76767F7676)) & 0x8080808080808080) == 0;
  const auto pair = [&](int at) {
    return static_cast<int64_t>((clock >> at & 0xFF) * 10 + (clock >> (at + 8) & 0xFF));
  };
  int64_t fraction = 0;
  for (size_t at = 9; at < text.size(); ++at) {
    const auto digit = static_cast<uint8_t>(text[at] - '0');
    is_valid &= digit <= 9;
    fraction += digit * kPowersOfTen[15 - at];
  }
  if (!is_valid || pair(0) > 23 || pair(24) > 59 || pair(48) > 59) return std::nullopt;
  return (pair(0) * 3600 + pair(24) * 60 + pair(48)) * kTicksPerSecond + fraction;
}

}  // namespace tablehaul
