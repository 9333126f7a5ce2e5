#include "table/number_text.h"

#include <algorithm>

#include "base/text.h"

namespace tablehaul {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

UInt128 power_of_ten(int exponent) {
  return static_cast<UInt128>(kWidePowersOfTen.at(static_cast<size_t>(exponent)));
}

bool take_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(),
                                std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }));
  text.remove_prefix(digits.size());
  return digits;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != kNone; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

}  // namespace

int Number::digit_count() const {
  return static_cast<int>(std::ranges::upper_bound(kWidePowersOfTen, static_cast<Int128>(digits)) -
                          kWidePowersOfTen.begin());
}

std::optional<Int128> Number::scaled(int to_scale) const {
  const int shift = to_scale - scale;
  if (digits == 0) return 0;
  if (shift < -kMaxDecimalDigits || digit_count() + shift > kMaxDecimalDigits) return std::nullopt;
  if (shift < 0 && digits % power_of_ten(-shift) != 0) return std::nullopt;
  const auto value =
      static_cast<Int128>(shift < 0 ? digits / power_of_ten(-shift) : digits * power_of_ten(shift));
  return is_negative ? -value : value;
}

bool Number::equals(const Number& other) const {
  const int common = std::min(scale, other.scale);
  return is_negative == other.is_negative && scaled(common) && scaled(common) == other.scaled(common);
}

Number Number::cut_to(int to_scale) const {
  if (scale <= to_scale) return *this;
  const int shift = scale - to_scale;
  return {.is_negative = is_negative,
          .digits = shift > kMaxDecimalDigits ? 0 : digits / power_of_ten(shift),
          .scale = to_scale};
}

std::optional<NumberParts> split_number(std::string_view text) {
  NumberParts parts{.is_negative = take_sign(text), .whole = take_digits(text)};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    parts.fraction = take_digits(text);
  }
  if (parts.whole.empty() && parts.fraction.empty()) return std::nullopt;
  if (text.empty()) return parts;
  if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
  text.remove_prefix(1);
  const bool shrinks = take_sign(text);
  const std::optional<uint64_t> exponent = parse_unsigned(text);
  if (!exponent || *exponent > 10'000) return std::nullopt;
  parts.exponent = (shrinks ? -1 : 1) * static_cast<int>(*exponent);
  return parts;
}

std::optional<Number> parse_number(std::string_view text) {
  const std::optional<NumberParts> parts = split_number(text);
  if (!parts) return std::nullopt;
  Number number{.is_negative = parts->is_negative, .has_exponent = parts->exponent.has_value()};
  const auto add = [&](char digit) {
    const bool has_room = number.digits < power_of_ten(kMaxDecimalDigits - 1) && number.scale < 10'000;
    if (has_room) number.digits = 10 * number.digits + static_cast<uint8_t>(digit - '0');
    return has_room;
  };
  if (!std::ranges::all_of(parts->whole, add)) return std::nullopt;
  for (const char digit : parts->fraction) {
    if (add(digit)) {
      ++number.scale;
    } else if (digit != '0') {
      return std::nullopt;
    }
  }
  number.scale -= parts->exponent.value_or(0);
  return number;
}

bool is_plain_number(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.empty() || text[0] == '+' || text.ends_with('.')) return false;
  if (text.size() > 1 && text[0] == '0' && kDigits.contains(text[1])) return false;
  return !is_negative || text.find_first_not_of("0.") != kNone;
}

bool is_json_number(std::string_view text) {
  const char* at = text.begin();
  const auto skip = [&](char one, char other) {
    const bool found = at < text.end() && (*at == one || *at == other);
    if (found) ++at;
    return found;
  };
  const auto skip_digits = [&] {
    const char* start = at;
    while (at < text.end() && *at >= '0' && *at <= '9') ++at;
    return at > start;
  };
  skip('-', '-');
  if (!skip('0', '0') && !skip_digits()) return false;
  if (skip('.', '.') && !skip_digits()) return false;
  if (skip('e', 'E')) {
    skip('+', '-');
    if (!skip_digits()) return false;
  }
  return at == text.end();
}

bool is_number_with_either_mark(std::string_view text) {
  return parse_number(normalise_number(text, '.')) || parse_number(normalise_number(text, ','));
}

char decimal_mark_in(std::string_view text) {
  const size_t last = text.find_last_of(".,");
  if (last == kNone) return 0;
  const char mark = text[last];
  const char other = mark == '.' ? ',' : '.';
  char proved = mark;
  if (text.find(mark) != last) {
    proved = other;  // only groups repeat
  } else if (!text.contains(other)) {
    const size_t first = text.find_first_of(kDigits);
    const size_t after = std::min(text.find_first_not_of(kDigits, last + 1), text.size()) - last - 1;
    const bool could_group = after == 3 && first < last && last - first <= 3 && text[first] != '0';
    if (could_group && text.find_first_of("eE") == kNone) return 0;
  }
  return parse_number(normalise_number(text, proved)) ? proved : '\0';
}

std::string normalise_number(std::string_view text, char decimal_mark) {
  std::string number(trim(text));
  replace_all(number, "−", "-");
  // Spaces of three widths and two apostrophes group thousands too.
  for (const std::string_view group : {"\u00A0", "\u202F", "’", "'", decimal_mark == '.' ? "," : "."})
    replace_all(number, group, " ");
  if (number.starts_with('(') && number.ends_with(')')) number = "-" + number.substr(1, number.size() - 2);
  if (number.ends_with('-')) number = "-" + number.substr(0, number.size() - 1);
  const size_t whole_end = std::min(number.find(decimal_mark), number.size());
  for (size_t gap = number.find(' '); gap != kNone; gap = number.find(' ', gap + 1)) {
    const size_t end = std::min(number.find(' ', gap + 1), whole_end);
    const bool is_indian_pair = end - gap == 3 && end != whole_end;
    if (gap == 0 || gap > whole_end || !kDigits.contains(number[gap - 1]) ||
        (end - gap != 4 && !is_indian_pair))
      return "";
  }
  std::erase(number, ' ');
  std::ranges::replace(number, decimal_mark, '.');
  return number;
}

}  // namespace tablehaul
