#pragma once

// Rows in a source's own encoding, with the place of every value already found. Finding the places is
// serial and cheap. Turning values into columns, with the `gather` functions, is parallel.

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/buffer.h"
#include "table/batch.h"

namespace tablehaul {

struct Cell {
  static constexpr uint32_t kNull = UINT32_MAX;

  uint32_t offset;  // within the bytes, even for a NULL
  uint32_t size;    // or kNull
};

inline constexpr Cell kNullCell{.offset = 0, .size = Cell::kNull};

// A batch's worth of one column of RawRows.
struct RawColumn {
  const char* bytes;
  const Cell* cells;
  size_t stride;
  size_t rows;

  Cell operator[](size_t row) const { return cells[row * stride]; }
};

// Turns raw values into a column. It may keep scratch space, so each lane has its own.
using ColumnDecoder = std::function<void(const RawColumn& raw, Column& column, const Place& place)>;

struct RawRows {
  // Offsets have 32 bits, which leaves this much for a row that ends a chunk.
  static constexpr size_t kMaxBytes = 4'000'000'000;

  Buffer bytes;
  Buffer cells;  // row by row
  size_t rows = 0;

  size_t footprint() const { return bytes.size() + cells.size(); }

  void clear() {
    bytes.clear();
    cells.clear();
    rows = 0;
  }

  // Returns the new row's cells, for the caller to fill.
  Cell* add_row(size_t columns) {
    char* first = cells.room(columns * sizeof(Cell));
    cells.set_end(first + columns * sizeof(Cell));
    ++rows;
    return reinterpret_cast<Cell*>(first);
  }

  // Appends a value's bytes and returns its cell.
  Cell add_value(std::string_view value) {
    check_size(bytes.size() + value.size());
    bytes.append(value);
    return {.offset = static_cast<uint32_t>(bytes.size() - value.size()),
            .size = static_cast<uint32_t>(value.size())};
  }

  static void check_size(size_t size) {
    if (size > kMaxBytes) [[unlikely]] {
      refuse_row_size();
    }
  }

 private:
  [[noreturn]] static void refuse_row_size();
};

// Fills a fixed-width column with `convert(value, row)` of each value.
template <class T, class Convert>
void gather_values(const RawColumn raw, const Type& type, Column& column, Convert convert) {
  column.reset(type, raw.rows);
  T* values = column.data.reset<T>(raw.rows);
  for (size_t row = 0; row < raw.rows; ++row) {
    const Cell cell = raw[row];
    if (cell.size == Cell::kNull) {
      column.set_null(row);
      values[row] = T{};
    } else {
      values[row] = convert(std::string_view(raw.bytes + cell.offset, cell.size), row);
    }
  }
}

// Fills a variable-width column with what `append(value, row, bytes)` adds to `bytes` for each value.
template <class Append>
void gather_appending(const RawColumn raw, const Type& type, Column& column, Append append) {
  column.reset(type, raw.rows);
  size_t* offsets = column.begin_offsets();
  for (size_t row = 0; row < raw.rows; ++row) {
    const Cell cell = raw[row];
    if (cell.size == Cell::kNull) {
      column.set_null(row);
    } else {
      append(std::string_view(raw.bytes + cell.offset, cell.size), row, column.data);
    }
    offsets[row + 1] = column.data.size();
  }
}

// Appends `count` values to a variable-width column, from row `at` on. `cell_at(i)` says where each is in
// `bytes`.
template <class CellAt>
void append_cells(const char* bytes, size_t count, Column& column, size_t at, CellAt cell_at) {
  size_t* ends = column.offsets.as<size_t>() + at + 1;
  size_t total = column.data.size();
  char* out = column.data.data();
  size_t capacity = column.data.capacity();
  for (size_t first = 0; first < count; first += kBitsAtOnce) {
    // NULLs come at random, so no branch asks about one: it is copied as an empty value.
    uint64_t nulls = 0;
    uint64_t bit = 1;
    for (size_t i = first, end = std::min(count, first + kBitsAtOnce); i < end; ++i, bit *= 2) {
      const Cell cell = cell_at(i);
      const uint32_t is_null = cell.size == Cell::kNull ? 1 : 0;
      const uint32_t size = cell.size + is_null;
      nulls |= bit & -uint64_t{is_null};
      if (total + size > capacity) [[unlikely]] {
        column.data.set_size(total);
        out = column.data.room(size) - total;
        capacity = column.data.capacity();
      }
      copy_padded(out + total, bytes + cell.offset, size);
      ends[i] = total += size;
    }
    column.set_nulls(at + first, nulls);
  }
  column.data.set_size(total);
}

// Fills a variable-width column with the values' bytes as they are.
void gather_bytes(RawColumn raw, const Type& type, Column& column);

}  // namespace tablehaul
