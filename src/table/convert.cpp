#include "table/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/hex.h"
#include "base/text.h"
#include "table/number_text.h"
#include "table/value_text.h"

namespace tablehaul {
namespace {

using MisfitHandler = std::function<void(size_t, Misfit)>;

// The number that a float stands for once we write it as text.
template <class Float>
std::optional<Number> as_written(Float value) {
  std::array<char, kMaxValueText> shortest;
  return parse_number({shortest.data(), write_float(shortest.data(), value)});
}

// Whether `text` has more digits than it takes to name `value`, and they are not those of `value`.
template <class Float>
bool has_surplus_digits(std::string_view text, Float value) {
  constexpr size_t kEnough = std::numeric_limits<Float>::max_digits10;
  const std::optional<NumberParts> parts = text.size() > kEnough ? split_number(text) : std::nullopt;
  if (!parts) return false;
  std::string digits = fmt::format("{}{}", parts->whole, parts->fraction);
  digits.erase(digits.find_last_not_of('0') + 1).erase(0, digits.find_first_not_of('0'));
  if (digits.size() <= kEnough) return false;
  return !fmt::format("{:.{}e}", std::abs(value), digits.size() - 1).starts_with(digits.insert(1, "."));
}

// One value at a time, in any spelling. The loops below try a fast way first.
class ValueParser {
 public:
  ValueParser(const Conversion& conversion, Losses& losses)
      : type_(conversion.type),
        spelling_(conversion.spelling),
        is_inferred_(conversion.spelled == Spelled::plainly),
        is_free_(conversion.spelled == Spelled::freely),
        refuses_rounding_(conversion.refuses_rounding),
        losses_(losses) {}

  // The lowest and highest value of an integer or a scaled decimal.
  std::pair<Int128, Int128> range() const {
    switch (type_.kind) {
      case Kind::uint8: return {0, UINT8_MAX};
      case Kind::int16: return {INT16_MIN, INT16_MAX};
      case Kind::int32: return {INT32_MIN, INT32_MAX};
      case Kind::int64: return {INT64_MIN, INT64_MAX};
      default: return {1 - kWidePowersOfTen.at(type_.precision), kWidePowersOfTen.at(type_.precision) - 1};
    }
  }

  template <class T>
  Misfit exact(std::string_view text, bool is_json_number, T& value) const {
    std::string plain;
    if (const Misfit misfit = is_json_number ? Misfit::none : to_plain(text, plain); misfit != Misfit::none)
      return misfit;
    const std::optional<Number> number = parse_number(text);
    if (!number ||
        (is_inferred_ && (!is_plain_number(text) || number->has_exponent || number->scale > type_.scale)))
      return Misfit::invalid;
    const std::optional<Int128> whole = number->scaled(type_.scale);
    const std::optional<Int128> scaled = whole ? whole : number->cut_to(type_.scale).scaled(type_.scale);
    if (!scaled || *scaled < range().first || *scaled > range().second) return Misfit::invalid;
    if (!whole && !losses_.accept(Loss::truncate)) return Misfit::digits;
    value = static_cast<T>(*scaled);
    return Misfit::none;
  }

  template <class Float>
  Misfit floating(std::string_view text, bool is_json_number, Float& value) const {
    std::string plain;
    if (const Misfit misfit = is_json_number ? Misfit::none : to_plain(text, plain); misfit != Misfit::none)
      return misfit;
    if (is_inferred_ && !is_exact_as_double(text, is_json_number)) return Misfit::invalid;
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    if (end != text.end() || failure != std::errc()) return Misfit::invalid;
    // Rounding a fraction is what a float is for, but a long identifier must not become its neighbour.
    if (text.size() > 7 && text.find_first_not_of("-0123456789") == std::string_view::npos) {
      const std::optional<Number> written = as_written(value);
      const std::optional<Number> given = parse_number(text);
      if (written && given && !written->equals(*given) && given->scaled(0) != static_cast<Int128>(value))
        return Misfit::invalid;
    }
    const bool is_rounded = refuses_rounding_ && has_surplus_digits(text, value);
    return is_rounded && !losses_.accept(Loss::truncate) ? Misfit::digits : Misfit::none;
  }

  // Of any length. It may also be NaN or infinite, as PostgreSQL's are.
  Misfit long_number(std::string_view text, bool is_json_number, Buffer& out) const {
    std::string plain;
    if (text != "NaN" && text != "Infinity" && text != "-Infinity") {
      if (const Misfit misfit = is_json_number ? Misfit::none : to_plain(text, plain); misfit != Misfit::none)
        return misfit;
      if (!split_number(text) || (is_inferred_ && !is_plain_number(text))) return Misfit::invalid;
    }
    out.append(text);
    return Misfit::none;
  }

  Misfit boolean(std::string_view text, int64_t& value) const {
    if (is_inferred_ && text != "true" && text != "false") return Misfit::invalid;
    const std::string word = to_lower(trim(text));
    const bool is_true = word == "t" || word == "y";
    const std::optional<bool> truth = is_true || word == "f" || word == "n" ? is_true : parse_boolean(word);
    value = truth.value_or(false) ? 1 : 0;
    return truth ? Misfit::none : Misfit::invalid;
  }

  Misfit moment(std::string_view text, OffsetTimestamp& value) const {
    const std::optional<Moment> moment = parse_moment(text, spelling_.date_order);
    if (!moment ||
        (is_inferred_ && (!moment->is_iso || moment->ticks.has_value() == (type_.kind == Kind::date))))
      return Misfit::invalid;
    if (moment->depends_on_order && !moment->day) return Misfit::unknown_date_order;
    if (moment->day.has_value() == (type_.kind == Kind::time)) return Misfit::invalid;
    if (type_.kind == Kind::timestamp_offset && !moment->offset_minutes && !losses_.accept(Loss::time_offset))
      return Misfit::no_offset;

    const int64_t ticks = moment->ticks.value_or(0);
    const int64_t excess =
        ticks %
        (type_.kind == Kind::date ? kTicksPerDay : kPowersOfTen.at(size_t{kTickDigits} - type_.scale));
    if ((excess != 0 || moment->is_finer_than_ticks) &&
        (is_inferred_ || !losses_.accept(Loss::time_precision)))
      return Misfit::time_precision;
    const int64_t offset = moment->offset_minutes.value_or(0);
    if (offset != 0 && type_.kind != Kind::timestamp_offset && !losses_.accept(Loss::time_offset))
      return Misfit::time_offset;
    const bool shifts = type_.kind == Kind::timestamp || type_.kind == Kind::timestamp_offset;
    value = {.utc_ticks = moment->day.value_or(0) * kTicksPerDay + ticks - excess -
                          (shifts ? offset * kTicksPerMinute : 0),
             .offset_minutes = offset};
    return is_in_calendar(value.utc_ticks) ? Misfit::none : Misfit::invalid;
  }

  static Misfit uuid(std::string_view text, Uuid& value) {
    text = trim(text);
    if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
    std::string digits(text);
    if (digits.size() == 36) std::erase(digits, '-');
    const std::string bytes = parse_hex(digits).value_or("");
    if (bytes.size() != value.size()) return Misfit::invalid;
    value = load<Uuid>(bytes.data());
    return Misfit::none;
  }

 private:
  // Points `text` at `plain` if it has to be respelled.
  Misfit to_plain(std::string_view& text, std::string& plain) const {
    if (!is_free_) return Misfit::none;
    const bool has_point = text.contains('.');
    const bool is_digits_and_point =
        text.find_first_not_of("0123456789.") == std::string_view::npos && text.find('.') == text.rfind('.');
    if (is_digits_and_point && spelling_.decimal_mark != ',' &&
        (spelling_.decimal_mark == '.' || !spelling_.point_may_group))
      return Misfit::none;
    const char shown = spelling_.decimal_mark == 0 ? decimal_mark_in(text) : '.';
    if (shown == ',' || (spelling_.decimal_mark == 0 &&
                         (text.contains(',') || (shown == 0 && has_point && spelling_.point_may_group)))) {
      return is_number_with_either_mark(text) ? Misfit::unknown_decimal_mark : Misfit::invalid;
    }
    text = plain = normalise_number(text, spelling_.decimal_mark == ',' ? ',' : '.');
    return Misfit::none;
  }

  Type type_;
  Spelling spelling_;
  bool is_inferred_;
  bool is_free_;
  bool refuses_rounding_;
  Losses& losses_;
};

struct ColumnConverter {
  const Column& text;
  const Conversion& conversion;
  Column& typed;
  const MisfitHandler& on_misfit;

  // "42" in quotes is no number, however it is spelled.
  void refuse_json_strings() const {
    for (const size_t row : text.rows_marked(Mark::string)) {
      if (!text.is_null(row)) on_misfit(row, Misfit::invalid);
    }
  }

  bool stands_for_null(size_t row, std::string_view value) const {
    return text.is_null(row) || (conversion.spelled == Spelled::freely && trim(value).empty());
  }

  template <class T, class Slow>
  [[gnu::noinline]] void convert_slowly(std::string_view value, size_t row, const Slow& slow,
                                        T& result) const {
    if (!stands_for_null(row, value)) {
      const Misfit misfit = slow(value, row, result);
      if (misfit == Misfit::none) return;
      on_misfit(row, misfit);
    }
    result = T{};
    typed.set_null(row);
  }

  // `fast(value)` returns nothing to leave a value to `slow(value, row, result)`.
  template <class T, class Fast, class Slow>
  [[gnu::flatten, gnu::noinline]] void each(Fast fast, Slow slow) const {
    const size_t rows = text.rows;
    typed.reset(conversion.type, rows);
    T* values = typed.data.reset<T>(rows);
    const char* bytes = text.data.data();
    const size_t* offsets = text.offsets.as<size_t>();
    if (conversion.spelled == Spelled::plainly && conversion.type.kind <= Kind::number) refuse_json_strings();
    if (text.null_count > 0) {
      typed.copy_nulls(text);
      std::memset(typed.data.data(), 0, typed.data.size());
    }
    text.for_each_value([&, fast, values, bytes, offsets](size_t row) {
      const std::string_view value(bytes + offsets[row], bytes + offsets[row + 1]);
      if (const std::optional<T> quick = fast(value)) [[likely]] {
        values[row] = *quick;
      } else {
        convert_slowly(value, row, slow, values[row]);
      }
    });
  }

  template <class T, class Slow>
  void each(Slow slow) const {
    each<T>([](std::string_view) { return std::optional<T>(); }, slow);
  }

  template <class T>
  void exact_numbers(const ValueParser& parser) const {
    const auto [lowest, highest] = parser.range();
    const auto low = static_cast<uint64_t>(std::max<Int128>(lowest, INT64_MIN));
    const auto high = static_cast<uint64_t>(std::min<Int128>(highest, INT64_MAX));
    const int scale = conversion.type.scale;
    const char mark = conversion.spelling.decimal_mark;
    const int most_scale =
        mark == ',' ? 0 : std::min(scale, mark == 0 && conversion.spelling.point_may_group ? 2 : scale);
    const int usual_scale = most_scale == scale ? scale : -1;
    each<T>(
        [=](std::string_view value) -> std::optional<T> {
          constexpr bool kIsDecimal = std::is_same_v<T, Int128>;
          const std::optional<ShortNumber> number = parse_short_number<kIsDecimal>(value);
          if (!number) return std::nullopt;
          int64_t scaled = number->digits;
          if (kIsDecimal && number->scale != usual_scale) {
            const auto shift = static_cast<size_t>(scale - number->scale);
            if (number->scale > most_scale || shift >= kPowersOfTen.size() ||
                __builtin_mul_overflow(scaled, kPowersOfTen[shift], &scaled))
              return std::nullopt;
          }
          return static_cast<uint64_t>(scaled) - low <= high - low ? std::optional<T>(scaled) : std::nullopt;
        },
        [&](std::string_view value, size_t row, T& result) {
          return parser.exact(value, text.is_json_literal(row), result);
        });
  }

  template <class Float>
  void floats(const ValueParser& parser) const {
    each<Float>([&](std::string_view value, size_t row, Float& result) {
      return parser.floating(value, text.is_json_literal(row), result);
    });
  }

  void moments(const ValueParser& parser) const {
    const int scale = conversion.type.scale;
    const auto ticks = [&](std::string_view value, size_t, int64_t& result) {
      OffsetTimestamp moment{};
      const Misfit misfit = parser.moment(value, moment);
      result = moment.utc_ticks;
      return misfit;
    };
    if (conversion.type.kind == Kind::date) {
      each<int32_t>(
          [](std::string_view value) {
            return value.size() == 10 ? parse_iso_date(value.data()) : std::nullopt;
          },
          [&](std::string_view value, size_t row, int32_t& day) {
            int64_t midnight = 0;
            const Misfit misfit = ticks(value, row, midnight);
            day = static_cast<int32_t>(midnight / kTicksPerDay);
            return misfit;
          });
    } else if (conversion.type.kind == Kind::time) {
      each<int64_t>([=](std::string_view value) { return parse_iso_time(value, scale); }, ticks);
    } else if (conversion.type.kind == Kind::timestamp) {
      each<int64_t>(
          [=](std::string_view value) -> std::optional<int64_t> {
            if (value.size() < 19 || (value[10] != ' ' && value[10] != 'T')) return std::nullopt;
            const std::optional<int32_t> day = parse_iso_date(value.data());
            const std::optional<int64_t> time = parse_iso_time(value.substr(11), scale);
            return day && time ? std::optional(*day * kTicksPerDay + *time) : std::nullopt;
          },
          ticks);
    } else {
      each<OffsetTimestamp>([&](std::string_view value, size_t, OffsetTimestamp& result) {
        return parser.moment(value, result);
      });
    }
  }

  void long_numbers(const ValueParser& parser) const {
    typed.reset(conversion.type, text.rows);
    size_t* offsets = typed.begin_offsets();
    if (conversion.spelled == Spelled::plainly) refuse_json_strings();
    for (size_t row = 0; row < text.rows; ++row) {
      const std::string_view value = text.bytes_at(row);
      const Misfit misfit = stands_for_null(row, value)
                                ? Misfit::none
                                : parser.long_number(value, text.is_json_literal(row), typed.data);
      if (misfit != Misfit::none) on_misfit(row, misfit);
      offsets[row + 1] = typed.data.size();
      if (offsets[row + 1] == offsets[row]) typed.set_null(row);
    }
  }

  void binary() const {
    typed.reset(conversion.type, text.rows);
    size_t* offsets = typed.begin_offsets();
    for (size_t row = 0; row < text.rows; ++row) {
      std::string_view digits = trim(text.bytes_at(row));
      if (digits.starts_with("0x") || digits.starts_with("\\x")) digits.remove_prefix(2);
      char* out = typed.data.room(digits.size() / 2);
      const bool is_hex = read_hex(digits, out);
      if (!is_hex) on_misfit(row, Misfit::invalid);
      if (!is_hex || text.is_null(row)) typed.set_null(row);
      if (is_hex) typed.data.set_end(out + digits.size() / 2);
      offsets[row + 1] = typed.data.size();
    }
  }
};

}  // namespace

void convert_text(const Column& text, const Conversion& conversion, Column& typed, Losses& losses,
                  const MisfitHandler& on_misfit) {
  const ValueParser parser(conversion, losses);
  const ColumnConverter converter{
      .text = text, .conversion = conversion, .typed = typed, .on_misfit = on_misfit};
  switch (conversion.type.kind) {
    case Kind::boolean:
      converter.each<int64_t>(
          [takes_digits =
               conversion.spelled != Spelled::plainly](std::string_view value) -> std::optional<int64_t> {
            if (takes_digits && value.size() == 1 && (value[0] | 1) == '1') return value[0] - '0';
            return value == "true" ? std::optional(1) : value == "false" ? std::optional(0) : std::nullopt;
          },
          [&](std::string_view value, size_t, int64_t& result) { return parser.boolean(value, result); });
      break;
    case Kind::float32: converter.floats<float>(parser); break;
    case Kind::float64: converter.floats<double>(parser); break;
    case Kind::decimal: converter.exact_numbers<Int128>(parser); break;
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamp_offset: converter.moments(parser); break;
    case Kind::uuid:
      converter.each<Uuid>(
          [](std::string_view value, size_t, Uuid& result) { return ValueParser::uuid(value, result); });
      break;
    case Kind::binary: converter.binary(); break;
    case Kind::number: converter.long_numbers(parser); break;
    default: converter.exact_numbers<int64_t>(parser);
  }
}

std::string describe_misfit(std::string_view value, std::string_view type, Misfit misfit) {
  const std::string shown = excerpt(value);
  switch (misfit) {
    case Misfit::unknown_decimal_mark:
      return fmt::format(
          "'{}' is ambiguous: the column shows neither a point nor a comma as its decimal mark, or both",
          shown);
    case Misfit::unknown_date_order:
      return fmt::format(
          "'{}' is ambiguous: the column shows neither the day nor the month to come first, or both", shown);
    case Misfit::time_precision: return fmt::format("'{}' is more precise than {}", shown, type);
    case Misfit::time_offset: return fmt::format("'{}' has an offset, which {} cannot keep", shown, type);
    case Misfit::no_offset: return fmt::format("'{}' has no offset, which {} needs", shown, type);
    case Misfit::digits:
      return fmt::format("'{}' is not a value of type {}: it has too many digits", shown, type);
    default: return fmt::format("'{}' is not a value of type {}", shown, type);
  }
}

std::string remedy_for_misfit(std::string_view column, Misfit misfit) {
  const std::string as_text = fmt::format("Keep the column as text with --type {}",
                                          enclose(fmt::format("{}=text", column), '\'', '\''));
  switch (misfit) {
    case Misfit::unknown_decimal_mark: return "Give --in-decimal-mark , or --in-decimal-mark .";
    case Misfit::unknown_date_order: return "Give --in-date-order dmy or --in-date-order mdy.";
    case Misfit::time_precision: return as_text + ", or pass --allow-loss time-precision to cut it.";
    case Misfit::time_offset: return as_text + ", or pass --allow-loss time-offset to drop it.";
    case Misfit::no_offset: return as_text + ", or pass --allow-loss time-offset to take it as UTC.";
    default: return as_text + ", give it a wider type, or name what stands for NULL with --in-null.";
  }
}

std::optional<Loss> loss_of(Misfit misfit) {
  switch (misfit) {
    case Misfit::time_precision: return Loss::time_precision;
    case Misfit::time_offset:
    case Misfit::no_offset: return Loss::time_offset;
    case Misfit::digits: return Loss::truncate;
    default: return std::nullopt;
  }
}

bool is_exact_as_double(std::string_view text, bool is_json_number) {
  const std::optional<Number> number = parse_number(text);
  // Outside JSON, 1E5 is more likely a code than a number.
  const bool could_be_code = number && number->has_exponent && !is_json_number &&
                             text.find_first_of(".+-", 1) == std::string_view::npos;
  if (!number || !is_plain_number(text) || could_be_code) return false;
  const int digits = number->digit_count();
  if (digits <= 15 && std::abs(number->scale) < 280) return true;
  double value = 0;
  if (digits > 17 || std::from_chars(text.begin(), text.end(), value).ec != std::errc()) return false;
  const std::optional<Number> written = as_written(value);
  return written && written->equals(*number);
}

}  // namespace tablehaul
