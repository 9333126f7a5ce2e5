#include "table/interleaver.h"

#include <algorithm>
#include <array>

namespace tablehaul {
namespace {

using Fields = Interleaver::Fields;

// What stands between the fields of a row.
enum class Between : uint8_t { nothing, one_byte, anything };

template <Between kBetween>
char* write_rows(size_t rows, std::span<const Fields> columns, std::string_view row_end, const char* start,
                 char* out, size_t* row_ends) {
  const std::string_view row_start = kBetween == Between::anything ? "" : columns.front().before;
  const char between = kBetween == Between::one_byte ? columns.back().before[0] : '\0';
  for (size_t row = 0; row < rows; ++row) {
    if (!row_start.empty()) out = copy_padded(out, row_start.data(), row_start.size());
    for (const Fields& column : columns) {
      if constexpr (kBetween == Between::anything)
        out = copy_padded(out, column.before.data(), column.before.size());
      const std::string_view field = column.at(row);
      out = copy_padded(out, field.data(), field.size());
      if constexpr (kBetween == Between::one_byte) *out++ = between;
    }
    if constexpr (kBetween == Between::one_byte) --out;
    if (!row_end.empty()) out = copy_padded(out, row_end.data(), row_end.size());
    row_ends[row] = static_cast<size_t>(out - start);
  }
  return out;
}

}  // namespace

bool Interleaver::are_mostly_null(size_t rows) const {
  size_t values = 0;
  for (const Fields& column : columns_) {
    if (column.source == nullptr) return false;
    values += rows - column.source->null_count;
  }
  return 4 * values < rows * columns_.size();
}

// Visits only the values. What lies between them is copied from a row that has none.
char* Interleaver::write_sparse_rows(size_t rows, std::string_view row_end, const char* start, char* out,
                                     size_t* row_ends) {
  static_assert(kColumnsAtOnce <= 64);
  std::array<std::pair<size_t, size_t>, kColumnsAtOnce> nulls;  // where each begins and ends in that row
  auto* const valued = valued_columns_.reset<uint64_t>(rows);
  std::fill_n(valued, rows, 0);
  null_row_.clear();
  for (size_t index = 0; const Fields& column : columns_) {
    size_t first_null = 0;
    column.source->for_each_value([&](size_t row) {
      valued[row] |= uint64_t{1} << index;
      first_null += first_null == row ? 1 : 0;
    });
    const std::string_view null = first_null < rows ? column.at(first_null) : "";
    null_row_.append(column.before);
    null_row_.append(null);
    nulls[index++] = {null_row_.size() - null.size(), null_row_.size()};
  }
  null_row_.append(row_end);

  const std::string_view null_row = null_row_.view();
  const Fields* const columns = columns_.data();
  for (size_t row = 0; row < rows; ++row) {
    size_t copied = 0;
    for (uint64_t bits = valued[row]; bits != 0; bits &= bits - 1) {
      const auto index = static_cast<size_t>(std::countr_zero(bits));
      const std::string_view field = columns[index].at(row);
      out = copy_padded(out, null_row.data() + copied, nulls[index].first - copied);
      out = copy_padded(out, field.data(), field.size());
      copied = nulls[index].second;
    }
    out = copy_padded(out, null_row.data() + copied, null_row.size() - copied);
    row_ends[row] = static_cast<size_t>(out - start);
  }
  return out;
}

void Interleaver::join(size_t rows, std::string_view row_end, Buffer& out, size_t* row_ends) {
  const std::span<const Fields> columns = columns_;
  size_t size = rows * row_end.size();
  for (const Fields& column : columns)
    size += rows * column.before.size() + column.offsets[rows] - column.offsets[0];
  char* const first = out.room(size);
  if (are_mostly_null(rows)) {
    out.set_end(write_sparse_rows(rows, row_end, out.data(), first, row_ends));
    return;
  }
  const auto differs = [&](const Fields& column) { return column.before != columns.back().before; };
  const bool is_even = !columns.empty() && std::ranges::none_of(columns.subspan(1), differs);
  const size_t gap = !is_even ? SIZE_MAX : columns.size() == 1 ? 0 : columns.back().before.size();
  const auto write = gap == 0   ? write_rows<Between::nothing>
                     : gap == 1 ? write_rows<Between::one_byte>
                                : write_rows<Between::anything>;
  out.set_end(write(rows, columns, row_end, out.data(), first, row_ends));
}

void Interleaver::append(size_t rows, size_t columns, const std::function<Fields(size_t)>& fields_of,
                         std::string_view row_end, Buffer& out, size_t* row_ends) {
  const auto take_columns = [&](size_t first) {
    columns_.clear();
    for (size_t index = first; index < std::min(columns, first + kColumnsAtOnce); ++index)
      columns_.push_back(fields_of(index));
  };
  if (columns <= kColumnsAtOnce) {
    take_columns(0);
  } else {
    pieces_.resize((columns + kColumnsAtOnce - 1) / kColumnsAtOnce);
    for (size_t index = 0; Piece& piece : pieces_) {
      take_columns(kColumnsAtOnce * index++);
      auto* const offsets = piece.offsets.reset<size_t>(rows + 1);
      offsets[0] = 0;
      piece.bytes.clear();
      join(rows, {}, piece.bytes, offsets + 1);
    }
    columns_.clear();
    for (const Piece& piece : pieces_)
      columns_.push_back({.bytes = piece.bytes.data(), .offsets = piece.offsets.as<size_t>()});
  }
  join(rows, row_end, out, row_ends);
}

}  // namespace tablehaul
