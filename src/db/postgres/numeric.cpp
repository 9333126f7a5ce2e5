#include "db/postgres/numeric.h"

#include "table/number_text.h"
#include "table/value_text.h"

namespace tablehaul::postgres {
namespace {

enum Sign : uint16_t {
  kPositive = 0x0000,
  kNegative = 0x4000,
  kNaN = 0xC000,
  kInfinity = 0xD000,
  kMinusInfinity = 0xF000
};

char* write_word(char* out, auto word) {
  store(out, std::byteswap(static_cast<uint16_t>(word)));
  return out + 2;
}

char* write_head(char* out, int count, int weight, Sign sign, int scale) {
  return write_word(write_word(write_word(write_word(out, count), weight), sign), scale);
}

}  // namespace

// The form is a count of groups, the power of 10,000 of the first, a sign, the scale, and the groups.
bool append_numeric(std::string_view bytes, Buffer& text) {
  const auto word = [&](int index) {
    return std::byteswap(load<uint16_t>(bytes.data() + ptrdiff_t{2} * index));
  };
  const int count = word(0);
  if (std::ssize(bytes) != 8 + 2 * count) return false;
  const int weight = static_cast<int16_t>(word(1));
  const int scale = word(3);
  switch (word(2)) {
    case kPositive: break;
    case kNegative: text.append("-"); break;
    case kNaN: text.append("NaN"); return true;
    case kInfinity: text.append("Infinity"); return true;
    case kMinusInfinity: text.append("-Infinity"); return true;
    default: return false;
  }
  for (int index = 0; index < count; ++index) {
    if (word(4 + index) >= digits::kFour.size()) return false;
  }
  const auto group = [&](int power) -> uint64_t {
    const int index = weight - power;
    return index >= 0 && index < count ? word(4 + index) : 0;
  };
  const auto write_group = [&](char* at, int power) {
    store(at, digits::kFour[group(power)]);
    return at + 4;
  };
  const int top = std::max(weight, 0);
  char* out = write_unsigned(text.room(static_cast<size_t>(4 * top + scale) + kMaxValueText), group(top));
  for (int power = top - 1; power >= 0; --power) out = write_group(out, power);
  if (scale > 0) {
    *out++ = '.';
    for (int written = 0; written < scale; written += 4) write_group(out + written, -1 - written / 4);
    out += scale;
  }
  text.set_end(out);
  return true;
}

char* write_numeric(char* out, std::string_view text, std::optional<int> most_scale) {
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts)
    return write_head(out, 0, 0,
                      text == "NaN"           ? kNaN
                      : text.starts_with('-') ? kMinusInfinity
                                              : kInfinity,
                      0);
  const int64_t size = std::ssize(parts->whole) + std::ssize(parts->fraction);
  const int64_t top_power =
      std::ssize(parts->whole) + parts->exponent.value_or(0) - 1;  // of ten, of the first digit
  const auto digit_at = [&](int64_t power) {
    const int64_t index = top_power - power;
    if (index < 0 || index >= size) return 0;
    const auto at = static_cast<size_t>(index);
    return (at < parts->whole.size() ? parts->whole[at] : parts->fraction[at - parts->whole.size()]) - '0';
  };
  const int64_t scale = std::max<int64_t>(size - 1 - top_power, 0);
  int64_t last_power = top_power - size + 1;
  while (last_power <= top_power && digit_at(last_power) == 0) ++last_power;
  const bool is_zero = last_power > top_power;
  if (scale > 16'383 || top_power >= 131'072 || (most_scale && !is_zero && -last_power > *most_scale))
    return nullptr;
  const int64_t weight = top_power >> 2;
  const int64_t count = is_zero ? 0 : weight - (last_power >> 2) + 1;
  out = write_head(out, static_cast<int>(count), static_cast<int>(weight),
                   parts->is_negative ? kNegative : kPositive, static_cast<int>(scale));
  for (int64_t power = 4 * weight; power > 4 * (weight - count); power -= 4)
    out = write_word(out, digit_at(power + 3) * 1000 + digit_at(power + 2) * 100 + digit_at(power + 1) * 10 +
                              digit_at(power));
  return out;
}

char* write_scaled_numeric(char* out, Int128 scaled, int scale) {
  constexpr uint64_t kLimit = 1'000'000'000'000'000;
  const auto magnitude = magnitude_of<UInt128>(scaled);
  if (magnitude >= kLimit) {
    std::array<char, kMaxValueText> text;
    return write_numeric(out, {text.data(), write_decimal(text.data(), scaled, scale)}, std::nullopt);
  }
  // Filled up with zeros to whole groups after the point.
  const int fraction_groups = (scale + 3) / 4;
  uint64_t rest = static_cast<uint64_t>(magnitude) *
                  static_cast<uint64_t>(kPowersOfTen[static_cast<size_t>(4 * fraction_groups - scale)]);
  const int count = 1 + (rest >= 10'000 ? 1 : 0) + (rest >= 100'000'000 ? 1 : 0) +
                    (rest >= 1'000'000'000'000 ? 1 : 0) + (rest >= 10 * kLimit ? 1 : 0);
  out = write_head(out, count, count - fraction_groups - 1, scaled < 0 ? kNegative : kPositive, scale);
  for (ptrdiff_t index = count - 1; index >= 0; --index, rest /= 10'000)
    write_word(out + 2 * index, rest % 10'000);
  return out + ptrdiff_t{2} * count;
}

}  // namespace tablehaul::postgres
