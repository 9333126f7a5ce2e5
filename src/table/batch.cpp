#include "table/batch.h"

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul {
namespace {

void remove_rows(Column& column, const std::vector<bool>& is_removed, size_t kept_rows) {
  Column kept;
  kept.reset(column.type, kept_rows);
  size_t* offsets = kept.begin_offsets();
  const size_t width = has_fixed_width(column.type.kind) ? column.data.size() / column.rows : 0;
  for (size_t row = 0, next = 0; row < column.rows; ++row) {
    if (is_removed[row]) continue;
    if (column.is_null(row)) kept.set_null(next);
    kept.data.append(width > 0 ? column.data.view().substr(row * width, width) : column.bytes_at(row));
    if (!column.json_literals.empty()) kept.json_literals.append(column.json_literals.view().substr(row, 1));
    offsets[++next] = kept.data.size();
  }
  column = std::move(kept);
}

}  // namespace

void Column::reset_to_repeat(const std::optional<std::string>& value, size_t count) {
  reset(Type{}, count);
  size_t* ends = begin_offsets() + 1;
  for (size_t row = 0; row < count; ++row) {
    value ? data.append(*value) : set_null(row);
    ends[row] = data.size();
  }
}

void remove_rows(Batch& batch, const std::vector<bool>& is_removed) {
  batch.rows = static_cast<size_t>(std::ranges::count(is_removed, false));
  for (Column& column : batch.columns) remove_rows(column, is_removed, batch.rows);
}

size_t rows_per_batch(size_t rows, size_t bytes) {
  constexpr size_t kBatchBytes = 64 * kKiB;
  constexpr size_t kFewestRows = 128;
  return std::max(kFewestRows, kBatchBytes * rows / std::max<size_t>(bytes, 1));
}

}  // namespace tablehaul
