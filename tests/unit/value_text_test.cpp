#include "table/value_text.h"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <cmath>

#include "support.h"

namespace tablehaul {
namespace {

// Exactly the promised room, so that AddressSanitizer sees any write past it.
std::string text_of(auto write, auto... arguments) {
  std::vector<char> room(kMaxValueText);
  return {room.data(), write(room.data(), arguments...)};
}

std::string plain_decimal(Int128 scaled, int scale) {
  std::string digits = fmt::format("{:0{}}", scaled < 0 ? -scaled : scaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - static_cast<size_t>(scale), ".");
  return (scaled < 0 ? "-" : "") + digits;
}

TEST(ValueText, NumbersAroundEveryPowerOfTenAtEveryScale) {
  Int128 power = 1;
  for (int exponent = 0; exponent < kMaxDecimalDigits; ++exponent) {
    power *= 10;
    for (const Int128 number :
         {power - 1, power, -power, 1 - power, power / 10, Int128{0}, Int128{INT64_MIN}}) {
      for (int scale = 0; scale <= kMaxDecimalDigits; ++scale) {
        ASSERT_EQ(text_of(write_decimal, number, scale), plain_decimal(number, scale));
      }
      const auto narrow = static_cast<int64_t>(number);
      ASSERT_EQ(text_of(write_integer, narrow), std::to_string(narrow));
    }
  }
}

TEST(ValueText, RandomDecimalsMatchThePlainSpelling) {
  Random random(1);
  for (int round = 0; round < 50'000; ++round) {
    const Int128 number =
        static_cast<Int128>(UInt128{random.bits()} << 64 | random.bits()) >> (1 + random.below(127));
    const auto scale = static_cast<int>(random.below(round % 2 == 0 ? 9 : 39));
    ASSERT_EQ(text_of(write_decimal, number, scale), plain_decimal(number, scale));
  }
}

TEST(ValueText, DatesMatchTheStandardCalendar) {
  const auto check = [](int32_t day) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
    ASSERT_EQ(text_of(write_date, day),
              fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())));
  };
  for (int32_t day = -30'000; day < 120'000; ++day) check(day);  // a whole cycle of 400 years
  for (int32_t day = kFirstDay; day <= kLastDay; day += 97) check(day);
  check(kLastDay);
}

TEST(ValueText, TimesKeepTheirOwnDigitsAndOffset) {
  EXPECT_EQ(text_of(write_timestamp, -1, 7), "1969-12-31 23:59:59.9999999");
  EXPECT_EQ(text_of(write_time, 10'000, 3), "00:00:00.001");
  EXPECT_EQ(text_of(write_offset_timestamp, OffsetTimestamp{0, -30}, 0), "1969-12-31 23:30:00-00:30");
}

TEST(ValueText, ShortFloatsAreSpelledAsTheLibrarySpellsThem) {
  Random random(6);
  for (int round = 0; round < 50'000; ++round) {
    const double number = static_cast<double>(static_cast<int64_t>(random.bits()) >> random.below(64)) /
                          static_cast<double>(random.pick(kPowersOfTen));
    ASSERT_EQ(text_of([](char* out, double value) { return write_float(out, value); }, number),
              fmt::format("{}", number));
  }
}

TEST(ValueText, FloatsReadBackToTheSameBits) {
  Random random(2);
  for (int round = 0; round < 50'000; ++round) {
    const auto number = std::bit_cast<double>(random.bits());
    if (std::isnan(number)) continue;
    const std::string text = text_of([](char* out, double value) { return write_float(out, value); }, number);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    ASSERT_EQ(std::bit_cast<uint64_t>(read), std::bit_cast<uint64_t>(number)) << text;
    ASSERT_LE(text.size(), 24U);
  }
}

}  // namespace
}  // namespace tablehaul
