#include "table/value_text.h"

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <string_view>

namespace tablehaul {
namespace {

template <class Float>
char* write_any_float(char* out, Float number) {
  if (std::isfinite(number)) [[likely]] {
    return fmt::format_to(out, FMT_COMPILE("{}"), number);
  }
  const std::string_view infinity = number < 0 ? "-Infinity" : "Infinity";
  return std::ranges::copy(std::isnan(number) ? "NaN" : infinity, out).out;
}

constexpr auto kHexPairs = [] {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {kDigits[byte >> 4], kDigits[byte & 15]};
  return pairs;
}();

}  // namespace

constexpr std::array<uint32_t, 10'000> digits::kFour = [] {
  std::array<uint32_t, 10'000> table{};
  for (uint32_t n = 0; n < table.size(); ++n) {
    table[n] = 0x30303030 | n / 1000 | (n / 100 % 10) << 8 | (n / 10 % 10) << 16 | (n % 10) << 24;
  }
  return table;
}();

constexpr std::array<uint64_t, 366> digits::kMonthAndDay = [] {
  std::array<uint64_t, 366> table{};
  for (size_t day = 0; day < table.size(); ++day) {
    const size_t from_march = (5 * day + 2) / 153;
    const uint64_t month = kFour[(from_march + 2) % 12 + 1] >> 16;
    const uint64_t day_of_month = kFour[day - (153 * from_march + 2) / 5 + 1] >> 16;
    table[day] = 0x2D00002D | month << 8 | day_of_month << 32 | uint64_t{from_march >= 10 ? 1U : 0U} << 56;
  }
  return table;
}();

char* write_long_decimal(char* out, Int128 scaled, int scale) {
  const auto magnitude = magnitude_of<UInt128>(scaled);
  out += scaled < 0 ? 1 : 0;
  constexpr size_t kWidth = 40;
  constexpr uint64_t kSixteenDigits = digits::kEightDigits * digits::kEightDigits;
  std::array<char, 2 * kWidth> padded{};
  const auto write_sixteen = [&](size_t at, uint64_t number) {
    digits::write_eight(digits::write_eight(&padded[at], number / digits::kEightDigits),
                        number % digits::kEightDigits);
  };
  const UInt128 high = magnitude / kSixteenDigits;
  const auto top = static_cast<uint64_t>(high / kSixteenDigits);
  digits::write_eight(padded.data(), top);
  write_sixteen(8, static_cast<uint64_t>(high - UInt128{top} * kSixteenDigits));
  write_sixteen(24, static_cast<uint64_t>(magnitude - high * kSixteenDigits));

  const char* point = padded.data() + kWidth - scale;
  const char* first = padded.data();
  while (first + 8 < point && load<uint64_t>(first) == digits::kZeros) first += 8;
  while (first + 1 < point && *first == '0') ++first;
  std::memcpy(out, first, kWidth);
  out += point - first;
  if (scale == 0) return out;
  *out = '.';
  std::memcpy(out + 1, point, kWidth);
  return out + 1 + scale;
}

char* write_float(char* out, float number) { return write_any_float(out, number); }

char* write_float(char* out, double number) {
  // Most doubles in tables were typed with a few decimals. No two numbers of 15 digits share a double, so one
  // that reads back is the shortest.
  const double magnitude = std::abs(number);
  if (magnitude < 1e11 && (number != 0 || !std::signbit(number))) {
    const auto scaled =
        static_cast<int64_t>(magnitude * 1e4 + 0.5);  // NOLINT(bugprone-incorrect-roundings): it is checked
    if (static_cast<double>(scaled) / 1e4 == magnitude) {
      const uint32_t fraction = digits::kFour[static_cast<size_t>(scaled % 10'000)];
      const int kept = 4 - std::countl_zero(fraction ^ 0x30303030U) / 8;
      *out = '-';
      out = write_unsigned(out + (number < 0 ? 1 : 0), static_cast<uint64_t>(scaled / 10'000));
      store(out, uint64_t{fraction} << 8 | '.');
      return out + kept + (kept > 0 ? 1 : 0);
    }
  }
  return write_any_float(out, number);
}

char* write_uuid(char* out, const Uuid& uuid) {
  static constexpr std::array<uint8_t, 16> kPositions{0,  2,  4,  6,  9,  11, 14, 16,
                                                      19, 21, 24, 26, 28, 30, 32, 34};
  std::memset(out, '-', 32);
  for (size_t i = 0; i < uuid.size(); ++i) store(out + kPositions[i], kHexPairs[uuid[i]]);
  return out + 36;
}

}  // namespace tablehaul
