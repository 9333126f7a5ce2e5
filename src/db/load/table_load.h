#pragma once

#include <deque>

#include "db/load/session.h"

namespace tablehaul::loading {

inline constexpr size_t kNoField = SIZE_MAX;

// What the load knows of a column beyond its definition.
struct ColumnUse {
  size_t field = kNoField;  // that feeds it
  bool is_guess = false;
  bool is_sized_by_us = false;
  bool is_sent = false;
  // Its place in the presence mask, if it has one; see TableLoad.
  std::optional<size_t> mask_position;
};

// How one field's values become those of one column. Tables that agree share a slot.
struct Slot {
  size_t number = 0;
  size_t field = kNoField;
  TargetColumn column;
  Conversion conversion;
  bool is_guess = false;
  bool may_widen = false;
  bool is_frozen = false;  // in an external table
  bool is_key = false;
};

// How a table's rows are encoded. It never changes: a table that changes gets another.
struct Layout {
  std::vector<uint32_t> slots;        // by number, in the order in which they are sent
  std::vector<uint32_t> tracked;      // positions in `slots` of those where absent differs from NULL
  std::vector<bool> knows_field;      // whether it is sent or passed over, by its number
  std::vector<std::string> unfilled;  // columns that need a value, and that no field feeds
  bool has_mask = false;

  auto operator<=>(const Layout&) const = default;
};

// One table, from its first row to the commit.
//
// Rows land in the table itself, or in a stage that is published at the end. A row that lacks a field must
// get the column's default, or keep its old value in an upsert. In the table itself, such rows go in a bulk
// statement that omits the column. A stage instead has a last column, the presence mask, with a 1 or a 0 for
// each tracked column.
struct TableLoad {
  TargetTable original;         // as it was found
  TargetTable wanted;           // as the rows so far need it
  std::vector<ColumnUse> uses;  // for each wanted column
  std::vector<size_t> sent;     // wanted columns, in the order in which they joined the load
  std::vector<size_t> skipped_fields;
  std::vector<std::string> upsert_key;
  const Layout* layout = nullptr;

  std::optional<TableName> stage;
  std::optional<TargetTable> landing;  // as the database now has the stage or the table; unset before any row
  const Layout* landed_layout = nullptr;  // that `landing` was made for
  uint64_t rows = 0;                      // handed over to be sent

  bool is_landing_behind() const { return landing && landed_layout != layout; }
  bool has_mask() const { return stage && original.exists; }
};

inline constexpr std::string_view kMaskColumn = "_tablehaul_present";

}  // namespace tablehaul::loading
