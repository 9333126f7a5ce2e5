#pragma once

#include <functional>

#include "table/batch.h"
#include "table/losses.h"
#include "table/moment_text.h"

namespace tablehaul {

// Which spellings a conversion takes.
enum class Spelled : uint8_t {
  plainly,      // only those that its type was inferred from, so 0042 is no integer
  as_we_write,  // as value_text.h or bcp has them
  freely,       // any spelling of the type's values, and an empty field for NULL
};

struct Conversion {
  Type type;
  Spelled spelled = Spelled::freely;
  Spelling spelling;
  bool refuses_rounding = false;  // to a float, of a number with more digits than any float of its size needs
};

// Why a value did not convert.
enum class Misfit : uint8_t {
  none,
  invalid,
  unknown_decimal_mark,
  unknown_date_order,
  time_precision,  // fits if that loss is allowed
  time_offset,
  no_offset,
  digits,
};

// Fills `typed` from a string column. A value that does not fit becomes NULL, after `on_misfit` has been
// told.
void convert_text(const Column& text, const Conversion& conversion, Column& typed, Losses& losses,
                  const std::function<void(size_t row, Misfit misfit)>& on_misfit);

// "'1.6' is not a value of type int64", and what to do about it.
std::string describe_misfit(std::string_view value, std::string_view type, Misfit misfit);
std::string remedy_for_misfit(std::string_view column, Misfit misfit);

// The loss that would let such a value in.
std::optional<Loss> loss_of(Misfit misfit);

inline bool is_ambiguous(Misfit misfit) {
  return misfit == Misfit::unknown_date_order || misfit == Misfit::unknown_decimal_mark;
}

// Whether `text` is a plain number that a double holds to its last digit.
bool is_exact_as_double(std::string_view text, bool is_json_number);

}  // namespace tablehaul
