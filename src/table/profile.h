#pragma once

#include <optional>

#include "table/schema.h"

namespace tablehaul {

// What a column's values turned out to be, for declaring a column that holds them all.
struct ColumnProfile {
  uint64_t values = 0;  // that are not NULL
  bool has_empty = false;
  uint64_t most_bytes = 0;        // of text or binary
  uint64_t most_units = 0;        // of text, in UTF-16
  std::optional<Type> seen_type;  // of text that has no declared type, once it has had a value
};

struct TableProfile {
  std::string audience;  // whose limits the rows were checked against
  uint64_t rows = 0;
  std::vector<ColumnProfile> columns;

  // Adds other rows of the same columns.
  void merge(const TableProfile& other);
};

}  // namespace tablehaul
