#pragma once

// Reading numbers from text, exactly.

#include <bit>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "table/values.h"

namespace tablehaul {

// `digits` / 10^`scale`. The scale is negative for 1e5.
struct Number {
  bool is_negative = false;
  UInt128 digits = 0;
  int scale = 0;
  bool has_exponent = false;

  int digit_count() const;

  // The value times 10^`to_scale`, if that is whole and has at most 38 digits.
  std::optional<Int128> scaled(int to_scale) const;

  // Without the digits past `to_scale`.
  Number cut_to(int to_scale) const;

  bool equals(const Number& other) const;
};

// A sign, digits with a point, and an exponent, with at most 38 significant digits.
std::optional<Number> parse_number(std::string_view text);

// The same grammar, with any number of digits.
struct NumberParts {
  bool is_negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::optional<int> exponent;
};

std::optional<NumberParts> split_number(std::string_view text);

// Whether nothing of `text` would be lost by reading it as a number: no plus, no leading zero as in 0042, no
// -0.
bool is_plain_number(std::string_view text);

// Whether `text` is a number by JSON's grammar.
bool is_json_number(std::string_view text);

// The decimal mark that a number's spelling proves, '.' or ','. Otherwise 0: 1,234 and 1.234 could be either.
char decimal_mark_in(std::string_view text);

// A number as people write it, such as "1.234,5" or "(1 234,5)", in the form that parse_number reads.
// Empty if the groups of digits are not thousands.
std::string normalise_number(std::string_view text, char decimal_mark);

// Whether it is a number with a point, or with a comma, as its decimal mark.
bool is_number_with_either_mark(std::string_view text);

struct ShortNumber {
  int64_t digits;
  int scale;
};

// The fast way for plain numbers of up to 16 characters, which must lie in a Buffer. It declines all others.
template <bool kMayHavePoint = true>
[[gnu::always_inline]] inline std::optional<ShortNumber> parse_short_number(std::string_view text) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const bool is_negative = *text.data() == '-';
  const char* start = text.data() + (is_negative ? 1 : 0);
  const size_t size = text.size() - (is_negative ? 1 : 0);
  if (size - 1 > 15) return std::nullopt;

  // The first `count` characters at `at`, less '0' each, at the high end of a word.
  const auto word_of = [](const char* at, size_t count) {
    return (load<uint64_t>(at) ^ '0' * kEach) << (64 - 8 * count);
  };
  const auto non_digits = [](uint64_t word) { return (word | (word + 0x76 * kEach)) & 0x80 * kEach; };
  const auto value_of = [](uint64_t word) {
    word = (word * 2561 >> 8) & 0x00FF00FF00FF00FF;
    word = (word * 6553601 >> 16) & 0x0000FFFF0000FFFF;
    return word * 42949672960001 >> 32;
  };

  const size_t head = size > 8 ? size - 8 : 0;
  uint64_t tail = word_of(start + head, size - head);
  uint64_t tail_weight = 100'000'000;
  size_t whole_digits = size;
  int scale = 0;
  if (const uint64_t others = non_digits(tail); others != 0) {
    // It must be one point, with digits on both sides. Take it out, and move the digits before it up.
    const int point = std::countr_zero(others) - 7;
    scale = 7 - point / 8;
    whole_digits -= static_cast<size_t>(scale) + 1;
    if (!kMayHavePoint || (others & (others - 1)) != 0 || (tail >> point & 0xFF) != ('.' ^ '0') ||
        scale == 0 || whole_digits == 0)
      return std::nullopt;
    const uint64_t before = (uint64_t{1} << point) - 1;
    tail = (tail & before) << 8 | (tail & ~before << 8);
    tail_weight /= 10;
  }
  uint64_t digits = value_of(tail);
  if (head > 0) {
    if (non_digits(word_of(start, head)) != 0) return std::nullopt;
    digits += value_of(word_of(start, head)) * tail_weight;
  }
  // A leading zero, or a negative zero. In one test, since neither half can be predicted alone.
  if ((((start[0] ^ '0') | (whole_digits == 1 ? 1 : 0)) == 0) || (is_negative && digits == 0)) [[unlikely]] {
    return std::nullopt;
  }
  return ShortNumber{.digits = is_negative ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits),
                     .scale = scale};
}

inline constexpr auto kWidePowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

}  // namespace tablehaul
