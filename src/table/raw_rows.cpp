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
  column.begin_offsets();
  append_cells(raw.bytes, raw.rows, column, 0, [raw](size_t row) { return raw[row]; });
}

}  // namespace tablehaul
