#pragma once

#include <string>
#include <vector>

#include "table/batch.h"
#include "table/interleaver.h"
#include "table/losses.h"

namespace tablehaul {

// Writes batches as rows of text. A format spells each column's fields, and this interleaves them.
// It keeps scratch space, so each thread has its own.
class RowFormatter {
 public:
  // `before_fields` has the text that goes in front of each field. `columns` says whose each is, unless they
  // are all in order.
  RowFormatter(const Schema& schema, const std::vector<std::string>& before_fields, std::string_view row_end,
               Losses& losses, std::vector<size_t> columns = {});
  virtual ~RowFormatter() = default;

  // Appends the rows to `out`, and the offset in `out` of each row's end to `row_ends`.
  void append(const Batch& batch, Buffer& out, std::vector<size_t>& row_ends);

 protected:
  // For one column, since the fields of several are needed at once.
  struct Scratch {
    Column text;
    Column respelled;
    Column fields;
  };

 private:
  // Returns a column of the finished fields, NULLs included, which must all be spelled alike.
  virtual const Column& spell(const Column& column, const Field& field, const Place& place,
                              Scratch& scratch) = 0;

  const Schema& schema_;
  Losses& losses_;
  std::vector<size_t> columns_;
  Buffer separators_;
  std::string_view row_end_;
  std::vector<std::string_view> before_fields_;
  std::vector<Scratch> scratch_;
  Interleaver interleaver_;
};

// The column names, as a batch of one row.
Batch header_of(const Schema& schema);

}  // namespace tablehaul
