#include "table/batch.h"

#include <algorithm>

#include "base/quantity.h"
#include "table/number_text.h"

namespace tablehaul {

void Column::reset_to_repeat(const std::optional<std::string>& value, size_t count) {
  reset(Type{}, count);
  size_t* ends = begin_offsets() + 1;
  for (size_t row = 0; row < count; ++row) {
    value ? data.append(*value) : set_null(row);
    ends[row] = data.size();
  }
}

void Column::reset_to_absent(size_t count) {
  reset_to_repeat(std::nullopt, count);
  std::fill_n(marks.reset<Mark>(count), count, Mark::absent);
}

std::vector<size_t> Column::rows_marked(Mark mark) const {
  std::vector<size_t> found;
  const std::string_view all = marks.view();
  const auto wanted = static_cast<char>(mark);
  for (size_t row = all.find(wanted); row != std::string_view::npos; row = all.find(wanted, row + 1))
    found.push_back(row);
  return found;
}

void copy_column(const Column& column, Column& copy) {
  copy.type = column.type;
  copy.rows = column.rows;
  copy.null_count = column.null_count;
  for (const auto buffer : {&Column::validity, &Column::offsets, &Column::data, &Column::marks}) {
    (copy.*buffer).clear();
    (copy.*buffer).append((column.*buffer).view());
  }
}

void take_rows(const Column& column, std::span<const size_t> rows, Column& taken) {
  taken.reset(column.type, rows.size());
  size_t* offsets = taken.begin_offsets();
  const size_t width =
      has_fixed_width(column.type.kind) && column.rows > 0 ? column.data.size() / column.rows : 0;
  char* marks = taken.marks.reset(column.marks.empty() ? 0 : rows.size());
  for (size_t next = 0; const size_t row : rows) {
    if (column.is_null(row)) taken.set_null(next);
    const std::string_view value =
        width > 0 ? column.data.view().substr(row * width, width) : column.bytes_at(row);
    taken.data.set_end(copy_padded(taken.data.room(value.size()), value.data(), value.size()));
    if (!column.marks.empty()) marks[next] = column.marks.data()[row];
    offsets[++next] = taken.data.size();
  }
}

void replace_values(const Column& text, std::span<const size_t> rows, const std::optional<std::string>& value,
                    Column& changed) {
  changed.reset(Type{}, text.rows);
  changed.marks.append(text.marks.view());
  size_t* offsets = changed.begin_offsets();
  for (size_t row = 0; row < text.rows; ++row) {
    const bool is_replaced = !rows.empty() && rows.front() == row;
    if (is_replaced ? !value : text.is_null(row)) {
      changed.set_null(row);
    } else {
      changed.data.append(is_replaced && value ? std::string_view(*value) : text.bytes_at(row));
    }
    offsets[row + 1] = changed.data.size();
    if (!is_replaced) continue;
    rows = rows.subspan(1);
    if (!changed.marks.empty())
      changed.marks.as<Mark>()[row] = !value || is_json_number(*value) || value == "true" || value == "false"
                                          ? Mark::literal
                                          : Mark::string;
  }
}

std::vector<size_t> remove_rows(Batch& batch, std::span<const RowProblem> problems) {
  std::vector<bool> is_removed(batch.rows);
  for (const RowProblem& problem : problems) is_removed[problem.row] = true;
  std::vector<size_t> rows;
  for (size_t row = 0; row < batch.rows; ++row) {
    if (!is_removed[row]) rows.push_back(row);
  }
  batch.rows = rows.size();
  Column kept;
  for (Column& column : batch.columns) {
    take_rows(column, rows, kept);
    std::swap(column, kept);
  }
  return rows;
}

size_t rows_per_batch(size_t rows, size_t columns, size_t bytes) {
  const auto rows_in = [=](size_t size) { return size * rows / std::max<size_t>(bytes, 1); };
  constexpr size_t kRowsThatRepay = 128;
  // More than a usual chunk, because a load guesses the type of a new column from one batch.
  const size_t most_bytes = std::max(2 * kMiB, columns * 16 * kKiB);
  return std::max({size_t{1}, rows_in(64 * kKiB), std::min(kRowsThatRepay, rows_in(most_bytes))});
}

}  // namespace tablehaul
