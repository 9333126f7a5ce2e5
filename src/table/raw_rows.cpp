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
  for (size_t row = 0; row < raw.rows; ++row) {
    const uint32_t size = raw[row].size;
    if (size == Cell::kNull) {
      column.set_null(row);
    } else {
      total += size;
    }
    offsets[row + 1] = total;
  }
  char* out = column.data.reset(total);
  for (size_t row = 0; row < raw.rows; ++row) {
    copy_padded(out + offsets[row], raw.bytes + raw[row].offset, offsets[row + 1] - offsets[row]);
  }
}

}  // namespace tablehaul
