#include "table/moment_text.h"

#include <algorithm>

#include "base/text.h"

namespace tablehaul {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

class MomentParser {
 public:
  MomentParser(std::string_view text, DateOrder order) : rest_(trim(text)), order_(order) {
    moment_.is_iso = rest_.size() == text.size();
  }

  std::optional<Moment> parse() {
    const bool starts_with_time = rest_.find(':') <= 2;
    if (!starts_with_time) {
      if (!read_date()) return std::nullopt;
      if (rest_.empty()) return moment_;
      if (skip(",") != 0) moment_.is_iso = false;
      if (skip(" T") == 0) return std::nullopt;
    }
    if (!read_time() || !read_offset()) return std::nullopt;
    return rest_.empty() ? std::optional(moment_) : std::nullopt;
  }

 private:
  // Some digits, or the name of a month.
  struct Piece {
    uint32_t value = 0;
    size_t digits = 0;
    bool is_name = false;
  };

  char skip(std::string_view marks) {
    if (rest_.empty() || !marks.contains(rest_[0])) return 0;
    const char mark = rest_[0];
    rest_.remove_prefix(1);
    return mark;
  }

  void skip_spaces() {
    while (skip(" ") != 0) moment_.is_iso = false;
  }

  std::string_view take_while(bool (*test)(char)) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, test));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  Piece number() {
    const std::string_view digits = take_while(is_digit);
    return {.value = static_cast<uint32_t>(parse_unsigned(digits.substr(0, 9)).value_or(0)),
            .digits = digits.size()};
  }

  Piece number_or_month() {
    static constexpr std::array<std::string_view, 12> kMonths{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    const std::string name = to_lower(take_while(is_letter));
    if (name.empty()) return number();
    const auto* month = std::ranges::find_if(
        kMonths, [&](std::string_view full) { return name.size() >= 3 && full.starts_with(name); });
    return {.value = static_cast<uint32_t>(month - kMonths.begin() + 1), .digits = 0, .is_name = true};
  }

  char date_separator() {
    const char mark = skip("-/., ");
    skip_spaces();
    return mark;
  }

  bool set_day(uint32_t year, uint32_t month, uint32_t day) {
    moment_.day = day_of(year, month, day);
    return moment_.day.has_value();
  }

  bool read_date() {
    const Piece first = number_or_month();
    if (first.digits == 8) {
      moment_.is_iso = false;
      return set_day(first.value / 10'000, first.value / 100 % 100, first.value % 100);
    }
    const char mark = date_separator();
    const Piece second = number_or_month();
    const char second_mark = date_separator();
    const Piece third = number();
    moment_.is_iso &= first.digits == 4 && mark == '-' && second.digits == 2 && third.digits == 2;
    const bool has_name = first.is_name || second.is_name;
    if (second.digits > 2 || (first.is_name && second.is_name) ||
        (!has_name && (mark != second_mark || mark == ' ' || mark == ',')))
      return false;
    if (first.digits == 4) return third.digits <= 2 && set_day(first.value, second.value, third.value);
    if (third.digits != 4 || first.digits > 2) return false;

    // With points, the day comes first wherever dates are written so.
    const bool is_day_first =
        second.is_name || (order_ == DateOrder::unknown ? mark == '.' : order_ == DateOrder::day_first);
    moment_.depends_on_order = !has_name && mark != '.' && first.value != second.value;
    if (moment_.depends_on_order && order_ == DateOrder::unknown) {
      return day_of(third.value, first.value, second.value) || day_of(third.value, second.value, first.value);
    }
    if (is_day_first && !first.is_name) return set_day(third.value, second.value, first.value);
    return set_day(third.value, first.value, second.value);
  }

  int64_t read_fraction() {
    const std::string_view digits = take_while(is_digit);
    const std::string_view kept = digits.substr(0, kTickDigits);
    moment_.fraction_digits = static_cast<int>(std::min<size_t>(digits.size(), 99));
    moment_.is_finer_than_ticks = digits.find_first_not_of('0', kTickDigits) != std::string_view::npos;
    moment_.is_iso &= !digits.empty();
    return static_cast<int64_t>(parse_unsigned(kept).value_or(0)) *
           kPowersOfTen.at(kTickDigits - kept.size());
  }

  bool read_time() {
    skip_spaces();
    Piece hour = number();
    const Piece minute = skip(":") != 0 ? number() : Piece{};
    const bool has_seconds = skip(":") != 0;
    const Piece second = has_seconds ? number() : Piece{.value = 0, .digits = 2};
    const char point = has_seconds ? skip(".,") : '\0';
    const int64_t fraction = point != 0 ? read_fraction() : 0;
    moment_.is_iso &= hour.digits == 2 && has_seconds && point != ',';
    if (rest_.starts_with("\u202F")) rest_.remove_prefix(3);  // Unicode's own space before AM
    skip_spaces();
    if (const std::string half = to_lower(rest_.substr(0, 2)); half == "am" || half == "pm") {
      if (hour.value - 1 > 11) return false;
      hour.value = hour.value % 12 + (half == "pm" ? 12 : 0);
      rest_.remove_prefix(2);
      moment_.is_iso = false;
    }
    if (hour.digits - 1 > 1 || minute.digits != 2 || second.digits != 2 || hour.value > 23 ||
        minute.value > 59 || second.value > 59)
      return false;
    moment_.ticks =
        (int64_t{hour.value} * 3600 + int64_t{minute.value} * 60 + second.value) * kTicksPerSecond + fraction;
    return true;
  }

  bool read_offset() {
    skip_spaces();
    if (rest_ == "Z" || rest_ == "UTC") rest_ = "+00";
    const char sign = skip("+-");
    if (sign == 0) return true;
    moment_.is_iso = false;
    const Piece hours = number();
    uint32_t hhmm = hours.value;
    if (hours.digits == 2) {
      const Piece minutes = skip(":") != 0 ? number() : Piece{.value = 0, .digits = 2};
      hhmm = minutes.digits == 2 ? 100 * hours.value + minutes.value : 9999;
    }
    moment_.offset_minutes = (sign == '-' ? -1 : 1) * static_cast<int>(hhmm / 100 * 60 + hhmm % 100);
    return (hours.digits == 2 || hours.digits == 4) && hhmm < 1600 && hhmm % 100 < 60;
  }

  std::string_view rest_;
  DateOrder order_;
  Moment moment_;
};

}  // namespace

std::optional<Moment> parse_moment(std::string_view text, DateOrder order) {
  return MomentParser(text, order).parse();
}

}  // namespace tablehaul
