#pragma once

#include "table/convert.h"

namespace tablehaul {

// What the values of a text column have shown so far: the narrowest type that holds every one of them
// exactly, and how the column spells its numbers and dates.
class ColumnSurvey {
 public:
  // For a column with no declared type.
  void add_for_type(const Column& text, bool only_booleans);
  Type type() const;

  // For a column that is declared to be of `kind`.
  void add_for_spelling(const Column& text, Kind kind);
  void add_for_spelling(std::string_view value, Kind kind);
  Spelling spelling() const;
  bool has_decimal_comma() const { return has_decimal_comma_; }
  // Such as 1,234, which in a column of integers can only be in thousands.
  bool has_comma_before_digits() const { return has_comma_before_digits_; }

  void merge(const ColumnSurvey& other);

 private:
  enum Candidate : uint8_t {
    kBoolean = 1,
    kInteger = 2,
    kDecimal = 4,
    kDouble = 8,
    kDate = 16,
    kTime = 32,
    kTimestamp = 64
  };

  int candidates_of_number(std::string_view value, bool is_json_number);
  int candidates_of_moment(std::string_view value);

  static constexpr int kNoValueYet = 0xFF;

  int candidates_ = kNoValueYet;
  int whole_digits_ = 1;
  int least_scale_ = kMaxDecimalDigits;
  int scale_ = 0;  // of numbers, or of seconds
  bool has_decimal_point_ = false;
  bool has_decimal_comma_ = false;
  bool has_comma_before_digits_ = false;
  bool has_day_first_ = false;
  bool has_month_first_ = false;
};

}  // namespace tablehaul
