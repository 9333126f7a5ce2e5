#include "table/profile.h"

#include <algorithm>

namespace tablehaul {

void TableProfile::merge(const TableProfile& other) {
  rows += other.rows;
  columns.resize(std::max(columns.size(), other.columns.size()));
  for (size_t index = 0; const ColumnProfile& more : other.columns) {
    ColumnProfile& column = columns[index++];
    column.values += more.values;
    column.has_empty |= more.has_empty;
    column.most_bytes = std::max(column.most_bytes, more.most_bytes);
    column.most_units = std::max(column.most_units, more.most_units);
    if (more.seen_type)
      column.seen_type = type_for_both(column.seen_type.value_or(*more.seen_type), *more.seen_type);
  }
}

}  // namespace tablehaul
