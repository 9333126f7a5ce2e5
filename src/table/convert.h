#pragma once

#include <functional>

#include "table/batch.h"
#include "table/losses.h"
#include "table/moment_text.h"

namespace tablehaul {

// How a column's text is written, where that varies by country.
struct Spelling {
  char decimal_mark = 0;  // 0 while unknown
  DateOrder date_order = DateOrder::unknown;

  bool operator==(const Spelling&) const = default;
};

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
  bool point_may_group = false;  // whether 1.234 is in doubt while the decimal mark is unknown
};

// Why a value did not convert.
enum class Misfit : uint8_t {
  none,
  invalid,
  unknown_decimal_mark,
  unknown_date_order,
  time_precision,  // fits if that loss is allowed
  time_offset,
};

// Fills `typed` from a string column. A value that does not fit becomes NULL, after `on_misfit` has been
// told.
void convert_text(const Column& text, const Conversion& conversion, Column& typed, Losses& losses,
                  const std::function<void(size_t row, Misfit misfit)>& on_misfit);

// "'1.6' is not a value of type int64", and what to do about it.
std::string describe_misfit(std::string_view value, const Type& type, Misfit misfit);
std::string remedy_for_misfit(std::string_view column, Misfit misfit);

// Whether `text` is a plain number that a double holds to its last digit.
bool is_exact_as_double(std::string_view text, bool is_json_number);

}  // namespace tablehaul
