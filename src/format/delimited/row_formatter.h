#pragma once

#include <vector>

#include "format/delimited/dialect.h"
#include "format/delimited/field_escaper.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

// Writes batches as delimited rows: each column becomes text, then fields, and the fields are interleaved.
// It keeps scratch space, so each thread has its own.
class RowFormatter {
 public:
  RowFormatter(const Dialect& dialect, const Schema& schema, Losses& losses);

  // Appends the rows to `out`, and the offset in `out` of each row's end to `row_ends`.
  void append(const Batch& batch, Buffer& out, std::vector<size_t>& row_ends);

  // Appends the row of column names.
  void append_header(Buffer& out);

 private:
  struct Scratch {
    Column text;
    Column fields;
  };
  struct Fields {
    const char* bytes;
    const size_t* offsets;
  };

  template <bool kOneByteDelimiter>
  char* interleave(size_t rows, const char* start, char* out, size_t* row_ends) const;

  const Dialect& dialect_;
  const Schema& schema_;
  Losses& losses_;
  FieldEscaper escaper_;
  Buffer delimiter_;
  Buffer row_terminator_;
  std::vector<Scratch> scratch_;
  std::vector<Fields> fields_;
};

}  // namespace tablehaul
