#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "table/batch.h"

namespace tablehaul {

// Puts rows together from columns of finished fields. All its input must lie in Buffers. It keeps scratch
// space, so each thread has its own.
class Interleaver {
 public:
  // One column's. The field of a row lies from offsets[row] to offsets[row + 1].
  struct Fields {
    const char* bytes = nullptr;
    const size_t* offsets = nullptr;
    std::string_view before;         // goes in front of each
    const Column* source = nullptr;  // may be given if the fields of its NULLs are all alike

    std::string_view at(size_t row) const { return {bytes + offsets[row], offsets[row + 1] - offsets[row]}; }
  };

  // A wide table is joined this many columns at a time, while they are in the cache, and then those pieces.
  static constexpr size_t kColumnsAtOnce = 64;

  // Appends the rows to `out`, and writes the offset in `out` of each one's end to `row_ends`.
  // `fields_of` is asked for each column in turn. Its answer is needed until kColumnsAtOnce columns later.
  void append(size_t rows, size_t columns, const std::function<Fields(size_t)>& fields_of,
              std::string_view row_end, Buffer& out, size_t* row_ends);

 private:
  struct Piece {
    Buffer bytes;
    Buffer offsets;
  };

  void join(size_t rows, std::string_view row_end, Buffer& out, size_t* row_ends);
  bool are_mostly_null(size_t rows) const;
  char* write_sparse_rows(size_t rows, std::string_view row_end, const char* start, char* out,
                          size_t* row_ends);

  std::vector<Fields> columns_;  // those being joined
  Buffer null_row_;
  Buffer valued_columns_;  // for each row, a bit for each column
  std::vector<Piece> pieces_;
};

}  // namespace tablehaul
