#pragma once

#include "table/batch.h"

namespace tablehaul {

// The values of `column` as a string column: `column` itself if it is one, and otherwise `scratch`.
const Column& as_text(const Column& column, Column& scratch);

// One value, which is not NULL.
std::string text_at(const Column& column, size_t row);

// Fills `out` with what `append(value, row)` adds to its data for each value that is not NULL.
template <class Append>
const Column& respell(const Column& text, Column& out, Append append) {
  out.reset(Type{}, text.rows);
  size_t* offsets = out.begin_offsets();
  for (size_t row = 0; row < text.rows; ++row) {
    text.is_null(row) ? out.set_null(row) : append(text.bytes_at(row), row);
    offsets[row + 1] = out.data.size();
  }
  return out;
}

}  // namespace tablehaul
