#pragma once

#include <span>
#include <vector>

#include "format/parquet/column_values.h"

namespace tablehaul::parquet {

// Numbers the distinct values of a column chunk. It keeps its tables from one chunk to the next.
class Dictionary {
 public:
  // Returns false, as early as it can tell, if a dictionary would not make these rows smaller.
  // `range` is the least and greatest of them, if they are integers.
  bool build(const ColumnValues& values, std::span<const uint32_t> rows,
             std::optional<std::pair<int64_t, int64_t>> range);

  std::span<const uint32_t> first_rows() const { return first_rows_; }  // of each distinct value
  const uint32_t* indexes() const { return indexes_.as<uint32_t>(); }   // for each of the rows

 private:
  template <class Find>
  bool number_rows(std::span<const uint32_t> rows, Find find);

  Buffer slots_;
  Buffer indexes_;
  std::vector<uint32_t> first_rows_;
};

}  // namespace tablehaul::parquet
