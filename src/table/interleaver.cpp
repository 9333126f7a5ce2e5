#include "table/interleaver.h"

#include <algorithm>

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
      const size_t begin = column.offsets[row];
      out = copy_padded(out, column.bytes + begin, column.offsets[row + 1] - begin);
      if constexpr (kBetween == Between::one_byte) *out++ = between;
    }
    if constexpr (kBetween == Between::one_byte) --out;
    if (!row_end.empty()) out = copy_padded(out, row_end.data(), row_end.size());
    row_ends[row] = static_cast<size_t>(out - start);
  }
  return out;
}

void join(size_t rows, std::span<const Fields> columns, std::string_view row_end, Buffer& out,
          size_t* row_ends) {
  size_t size = rows * row_end.size();
  for (const Fields& column : columns)
    size += rows * column.before.size() + column.offsets[rows] - column.offsets[0];
  const auto differs = [&](const Fields& column) { return column.before != columns.back().before; };
  const bool is_even = !columns.empty() && std::ranges::none_of(columns.subspan(1), differs);
  const size_t gap = !is_even ? SIZE_MAX : columns.size() == 1 ? 0 : columns.back().before.size();
  const auto write = gap == 0   ? write_rows<Between::nothing>
                     : gap == 1 ? write_rows<Between::one_byte>
                                : write_rows<Between::anything>;
  char* const first = out.room(size);
  out.set_end(write(rows, columns, row_end, out.data(), first, row_ends));
}

}  // namespace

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
      join(rows, columns_, {}, piece.bytes, offsets + 1);
    }
    columns_.clear();
    for (const Piece& piece : pieces_)
      columns_.push_back({.bytes = piece.bytes.data(), .offsets = piece.offsets.as<size_t>()});
  }
  join(rows, columns_, row_end, out, row_ends);
}

}  // namespace tablehaul
