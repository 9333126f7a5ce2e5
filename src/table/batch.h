#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/bits.h"
#include "table/losses.h"
#include "table/schema.h"

namespace tablehaul {

// What a record had for a field, where a value alone does not tell.
enum class Mark : char {
  string,
  literal,  // a JSON number, boolean or null
  nested,   // a JSON list or object, as its text
  absent,   // nothing at all; the value is NULL
  // SQLite's other classes, in a column of no type.
  integer,
  real,
  blob,  // as hex
};

// The values of one column for a run of rows, in Arrow's layout: a validity bitmap, then either fixed-width
// values or 64-bit offsets into bytes. A NULL is zero or empty. Its buffers are reused from batch to batch.
//
// `type` says how these values are stored. It is the schema's type, or else `string`: a source may hand over
// any column as its text (see value_text.h), which is how values such as PostgreSQL's `infinity`, or text in
// a SQLite INTEGER column, travel unchanged.
struct Column {
  Type type;
  size_t rows = 0;
  size_t null_count = 0;
  Buffer validity;
  Buffer offsets;
  Buffer data;
  Buffer marks;  // a Mark for each row, or none at all

  // Starts over with `count` rows, none of them NULL.
  void reset(const Type& new_type, size_t count) {
    type = new_type;
    rows = count;
    null_count = 0;
    std::memset(validity.reset(count / 8 + 1), 0xFF, count / 8 + 1);
    data.clear();
    marks.clear();
  }

  // A string column with the same value, or NULL, in every row.
  void reset_to_repeat(const std::optional<std::string>& value, size_t count);
  void reset_to_absent(size_t count);

  // Makes room for the offsets of variable-width values. The caller fills [1] to [rows].
  size_t* begin_offsets() {
    auto* first = offsets.reset<size_t>(rows + 1);
    first[0] = 0;
    return first;
  }

  void set_null(size_t row) {
    validity.as<uint8_t>()[row / 8] &= static_cast<uint8_t>(~(1U << (row % 8)));
    ++null_count;
  }
  // For row `first` + i, where bit i of `nulls` is set. It has up to kBitsAtOnce.
  void set_nulls(size_t first, uint64_t nulls) {
    if (nulls == 0) return;
    char* const word = validity.data() + first / 8;
    store(word, load<uint64_t>(word) & ~(nulls << (first % 8)));
    null_count += static_cast<size_t>(std::popcount(nulls));
  }
  void copy_nulls(const Column& other) {
    null_count = other.null_count;
    validity.clear();
    validity.append(other.validity.view());
  }
  void clear_null(size_t row) {
    validity.as<uint8_t>()[row / 8] |= static_cast<uint8_t>(1U << (row % 8));
    --null_count;
  }
  bool is_null(size_t row) const { return (validity.as<uint8_t>()[row / 8] & (1U << (row % 8))) == 0; }

  // Calls `visit(row)` for each row that is not NULL. NULLs come at random, so no branch asks about one.
  template <class Visit>
  [[gnu::always_inline]] void for_each_value(Visit visit) const {
    if (null_count > 0) return for_each_set_bit(validity.data(), 0, rows, visit);
    for (size_t row = 0, count = rows; row < count; ++row) visit(row);
  }

  bool has_mark(size_t row, Mark mark) const { return !marks.empty() && marks.as<Mark>()[row] == mark; }
  bool is_json_literal(size_t row) const {
    return has_mark(row, Mark::literal) || has_mark(row, Mark::nested);
  }
  std::vector<size_t> rows_marked(Mark mark) const;
  std::vector<size_t> absent_rows() const {
    return null_count == 0 ? std::vector<size_t>() : rows_marked(Mark::absent);
  }

  std::string_view bytes_at(size_t row) const {
    const size_t* at = offsets.as<size_t>() + row;
    return {data.data() + at[0], at[1] - at[0]};
  }
};

struct Batch {
  uint64_t first_row = 0;  // counted from 0 within the unit
  size_t rows = 0;
  std::vector<Column> columns;
  Schema late_fields;  // of any columns past those of the reader's schema
};

void copy_column(const Column& column, Column& copy);

// Fills `taken` with the given rows of `column`.
void take_rows(const Column& column, std::span<const size_t> rows, Column& taken);

// Fills `changed` with the string column `text`, but with `value` in the given rows, which ascend.
void replace_values(const Column& text, std::span<const size_t> rows, const std::optional<std::string>& value,
                    Column& changed);

// Returns where the rows that are left were.
std::vector<size_t> remove_rows(Batch& batch, std::span<const RowProblem> problems);

// For a chunk of this size: few enough for a core's cache, but enough to repay the set-up of each column.
size_t rows_per_batch(size_t rows, size_t columns, size_t bytes);

}  // namespace tablehaul
