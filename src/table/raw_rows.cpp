#include "table/raw_rows.h"

#include "base/error.h"
#include "base/quantity.h"

namespace tablehaul {

void RawRows::refuse_row_size() {
  throw Error(Cause::value, "a row is larger than the limit of " + format_size(kMaxBytes),
              "Copy its largest columns separately, with --columns.");
}

void gather_bytes(const RawColumn raw, const Type& type, Column& column) {
  column.reset(type, raw.rows);
  size_t* offsets = column.begin_offsets();
  size_t total = 0;
  char* out = column.data.data();
  size_t capacity = column.data.capacity();
  for (size_t row = 0; row < raw.rows; ++row) {
    const Cell cell = raw[row];
    if (cell.size == Cell::kNull) {
      column.set_null(row);
    } else {
      if (total + cell.size > capacity) [[unlikely]] {
        column.data.set_size(total);
        out = column.data.room(cell.size) - total;
        capacity = column.data.capacity();
      }
      copy_padded(out + total, raw.bytes + cell.offset, cell.size);
      total += cell.size;
    }
    offsets[row + 1] = total;
  }
  column.data.set_size(total);
}

}  // namespace tablehaul
