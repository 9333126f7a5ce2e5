#pragma once

#include <array>
#include <cstdint>

namespace tablehaul {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

// A tick is 100 ns, the finest unit of SQL Server.
inline constexpr int kTickDigits = 7;
inline constexpr int64_t kTicksPerSecond = 10'000'000;
inline constexpr int64_t kTicksPerMinute = 60 * kTicksPerSecond;
inline constexpr int64_t kTicksPerDay = 86'400 * kTicksPerSecond;

// Dates run from 0001-01-01 to 9999-12-31. These count from 1970-01-01.
inline constexpr int32_t kFirstDay = -719'162;
inline constexpr int32_t kLastDay = 2'932'896;

inline bool is_in_calendar(int64_t ticks) {
  return ticks >= kFirstDay * kTicksPerDay && ticks < (kLastDay + 1) * kTicksPerDay;
}

inline constexpr int kMaxDecimalDigits = 38;

struct OffsetTimestamp {
  int64_t utc_ticks;
  int64_t offset_minutes;
};

using Uuid = std::array<uint8_t, 16>;  // in the order of its text

inline constexpr std::array<int64_t, 9> kPowersOfTen{1,       10,        100,        1'000,      10'000,
                                                     100'000, 1'000'000, 10'000'000, 100'000'000};

}  // namespace tablehaul
