#pragma once

#include <cstdint>

namespace tablehaul {

// Which comes first in 01/02/2024.
enum class DateOrder : uint8_t { unknown, day_first, month_first };

// How a column's text is written, where that varies by country.
struct Spelling {
  char decimal_mark = 0;  // 0 while unknown
  DateOrder date_order = DateOrder::unknown;
  bool point_may_group = false;  // whether 1.234 is in doubt while the decimal mark is unknown
};

}  // namespace tablehaul
