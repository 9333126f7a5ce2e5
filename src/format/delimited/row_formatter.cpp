#include "format/delimited/row_formatter.h"

#include <span>

#include "base/error.h"
#include "table/column_text.h"

namespace tablehaul {

RowFormatter::RowFormatter(const Dialect& dialect, const Schema& schema, Losses& losses)
    : dialect_(dialect),
      schema_(schema),
      losses_(losses),
      escaper_(dialect, schema.size()),
      scratch_(schema.size()),
      fields_(schema.size()) {
  delimiter_.append(dialect.delimiter);
  row_terminator_.append(dialect.row_terminator);
}

template <bool kOneByteDelimiter>
char* RowFormatter::interleave(size_t rows, const char* start, char* out, size_t* row_ends) const {
  // Locals, because a store through `out` could otherwise change any member.
  const std::span<const Fields> columns = fields_;
  const std::string_view delimiter = delimiter_.view();
  const std::string_view terminator = row_terminator_.view();
  const char delimiter_byte = delimiter[0];
  for (size_t row = 0; row < rows; ++row) {
    for (const Fields column : columns) {
      const size_t begin = column.offsets[row];
      out = copy_padded(out, column.bytes + begin, column.offsets[row + 1] - begin);
      if constexpr (kOneByteDelimiter) {
        *out++ = delimiter_byte;
      } else {
        out = copy_padded(out, delimiter.data(), delimiter.size());
      }
    }
    out = copy_padded(out - delimiter.size(), terminator.data(), terminator.size());
    row_ends[row] = static_cast<size_t>(out - start);
  }
  return out;
}

void RowFormatter::append(const Batch& batch, Buffer& out, std::vector<size_t>& row_ends) {
  size_t size = batch.rows * (schema_.size() * delimiter_.size() + row_terminator_.size());
  for (size_t index = 0; index < schema_.size(); ++index) {
    const Column& column = batch.columns[index];
    const Place place{.column = schema_[index].name, .first_row = batch.first_row, .losses = &losses_};
    // Without \x, PostgreSQL would store the hex digits themselves.
    const bool is_bytea =
        dialect_.postgres && schema_[index].type.kind == Kind::binary && batch.first_row != Place::kHeader;
    if (is_bytea && column.type.kind != Kind::binary) {
      throw Error(Cause::value,
                  "column \"" + schema_[index].name + "\" is binary, but holds other values too",
                  "CAST it to one type in a --query.");
    }
    const Column& text = as_text(column, scratch_[index].text);
    const Column& fields = escaper_.leaves_alone(column) ? text
                                                         : escaper_.escape(text, is_bytea ? "\\\\x" : "",
                                                                           place, scratch_[index].fields);
    fields_[index] = {.bytes = fields.data.data(), .offsets = fields.offsets.as<size_t>()};
    size += fields.data.size();
  }
  row_ends.resize(row_ends.size() + batch.rows);
  size_t* ends = row_ends.data() + row_ends.size() - batch.rows;
  char* first = out.room(size);
  out.set_end(delimiter_.size() == 1 ? interleave<true>(batch.rows, out.data(), first, ends)
                                     : interleave<false>(batch.rows, out.data(), first, ends));
}

void RowFormatter::append_header(Buffer& out) {
  Batch names{.first_row = Place::kHeader, .rows = 1, .columns = std::vector<Column>(schema_.size())};
  for (size_t index = 0; index < schema_.size(); ++index) {
    Column& column = names.columns[index];
    column.reset(Type{}, 1);
    column.data.append(schema_[index].name);
    column.begin_offsets()[1] = column.data.size();
  }
  std::vector<size_t> row_ends;
  append(names, out, row_ends);
}

}  // namespace tablehaul
