#pragma once

#include <ranges>
#include <span>
#include <vector>

#include "format/parquet/column_values.h"

namespace tablehaul::parquet {

// Some of a ColumnValues' values, by their places.
using ValueRange = std::ranges::iota_view<size_t, size_t>;

// Numbers the distinct values of a column chunk. It keeps its tables from one chunk to the next.
class Dictionary {
 public:
  // Returns false, as early as it can tell, if a dictionary would not make these values smaller.
  // `range` is the least and greatest of them, if they are integers.
  bool build(const ColumnValues& values, ValueRange places, std::optional<std::pair<int64_t, int64_t>> range);

  std::span<const size_t> entries() const { return entries_; }         // where each distinct value first is
  const uint32_t* indexes() const { return indexes_.as<uint32_t>(); }  // for each of the values

 private:
  template <class Find>
  bool number_values(ValueRange places, Find find);

  Buffer slots_;
  Buffer heads_;
  Buffer indexes_;
  std::vector<size_t> entries_;
};

}  // namespace tablehaul::parquet
