#include "table/survey.h"

#include <algorithm>

#include "table/number_text.h"

namespace tablehaul {

int ColumnSurvey::candidates_of_number(std::string_view value, bool is_json_number) {
  const std::optional<Number> number = parse_number(value);
  if (!number || !is_plain_number(value)) return 0;
  int candidates = (candidates_ & kDouble) != 0 && is_exact_as_double(value, is_json_number) ? kDouble : 0;
  if (number->has_exponent) return candidates;
  whole_digits_ = std::max(whole_digits_, number->digit_count() - number->scale);
  scale_ = std::max(scale_, number->scale);
  least_scale_ = std::min(least_scale_, number->scale);
  if (number->scale == 0 && number->digits <= UInt128{INT64_MAX} + (number->is_negative ? 1 : 0))
    candidates |= kInteger;
  return candidates | kDecimal;
}

int ColumnSurvey::candidates_of_moment(std::string_view value) {
  const std::optional<Moment> moment =
      value.size() < 30 ? parse_moment(value, DateOrder::unknown) : std::nullopt;
  // Typed destinations keep microseconds.
  if (!moment || !moment->is_iso || moment->fraction_digits > 6) return 0;
  scale_ = std::max(scale_, moment->fraction_digits);
  if (!moment->ticks) return kDate;
  return moment->day ? kTimestamp : kTime;
}

void ColumnSurvey::add_for_type(const Column& text, bool only_booleans) {
  for (size_t row = 0; row < text.rows && candidates_ != 0; ++row) {
    if (text.is_null(row)) continue;
    const std::string_view value = text.bytes_at(row);
    int candidates = 0;
    // A JSON string is never a number, whatever it holds.
    if (!text.has_mark(row, Mark::string)) {
      candidates = value == "true" || value == "false"
                       ? kBoolean
                       : candidates_of_number(value, text.is_json_literal(row));
    }
    candidates_ &= candidates != 0 ? candidates : candidates_of_moment(value);
    if (only_booleans) candidates_ &= kBoolean;
  }
}

Type ColumnSurvey::type() const {
  const auto may_be = [&](Candidate candidate) {
    return candidates_ != kNoValueYet && (candidates_ & candidate) != 0;
  };
  const auto scale = static_cast<uint8_t>(scale_);
  const int digits = whole_digits_ + scale_;
  if (may_be(kBoolean)) return {.kind = Kind::boolean};
  if (may_be(kInteger)) return {.kind = Kind::int64};
  // Many digits at no fixed scale are the mark of floats that were printed.
  const bool looks_like_floats = may_be(kDouble) && digits > 15 && least_scale_ < scale_;
  if (may_be(kDecimal) && digits <= kMaxDecimalDigits && !looks_like_floats) {
    // The most digits that the same storage holds, which leaves room for later values.
    return {.kind = Kind::decimal,
            .precision = static_cast<uint8_t>(digits <= 18 ? 18 : kMaxDecimalDigits),
            .scale = scale};
  }
  if (may_be(kDouble)) return {.kind = Kind::float64};
  if (may_be(kDate)) return {.kind = Kind::date};
  if (may_be(kTime) || may_be(kTimestamp))
    return {.kind = may_be(kTime) ? Kind::time : Kind::timestamp, .scale = scale};
  return {};
}

void ColumnSurvey::add_for_spelling(const Column& text, Kind kind) {
  for (size_t row = 0; row < text.rows; ++row) {
    if (!text.is_json_literal(row)) add_for_spelling(text.bytes_at(row), kind);
  }
}

void ColumnSurvey::add_for_spelling(std::string_view value, Kind kind) {
  if (is_number(kind)) {
    const char mark = decimal_mark_in(value);
    has_decimal_point_ |= mark == '.';
    has_decimal_comma_ |= mark == ',';
    has_comma_before_digits_ |= mark == 0 && value.contains(',') && !value.ends_with(",000");
    return;
  }
  const bool reads_day_first = parse_moment(value, DateOrder::day_first).has_value();
  const bool reads_month_first = parse_moment(value, DateOrder::month_first).has_value();
  has_day_first_ |= reads_day_first && !reads_month_first;
  has_month_first_ |= reads_month_first && !reads_day_first;
}

Spelling ColumnSurvey::spelling() const {
  Spelling spelling;
  if (has_decimal_point_ != has_decimal_comma_) spelling.decimal_mark = has_decimal_point_ ? '.' : ',';
  if (has_day_first_ != has_month_first_)
    spelling.date_order = has_day_first_ ? DateOrder::day_first : DateOrder::month_first;
  return spelling;
}

void ColumnSurvey::merge(const ColumnSurvey& other) {
  candidates_ &= other.candidates_;
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  least_scale_ = std::min(least_scale_, other.least_scale_);
  scale_ = std::max(scale_, other.scale_);
  has_decimal_point_ |= other.has_decimal_point_;
  has_decimal_comma_ |= other.has_decimal_comma_;
  has_comma_before_digits_ |= other.has_comma_before_digits_;
  has_day_first_ |= other.has_day_first_;
  has_month_first_ |= other.has_month_first_;
}

}  // namespace tablehaul
