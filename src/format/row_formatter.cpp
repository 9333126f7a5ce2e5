#include "format/row_formatter.h"

#include <span>

namespace tablehaul {

RowFormatter::RowFormatter(const Schema& schema, const std::vector<std::string>& before_fields,
                           std::string_view row_end, Losses& losses, std::vector<size_t> columns)
    : schema_(schema),
      losses_(losses),
      columns_(std::move(columns)),
      scratch_(before_fields.size()),
      fields_(before_fields.size()) {
  while (columns_.size() < fields_.size()) columns_.push_back(columns_.size());
  for (const std::string& before : before_fields) separators_.append(before);
  separators_.append(row_end);
  row_end_ = separators_.view();
  for (size_t index = 0; index < fields_.size(); ++index) {
    fields_[index].before = row_end_.substr(0, before_fields[index].size());
    row_end_.remove_prefix(before_fields[index].size());
    has_one_byte_between_ &=
        index == 0 ? before_fields[0].empty()
                   : before_fields[index].size() == 1 && before_fields[index] == before_fields[1];
  }
}

template <bool kOneByteBetween>
char* RowFormatter::interleave(size_t rows, const char* start, char* out, size_t* row_ends) const {
  // Locals, because a store through `out` could otherwise change any member.
  const std::span<const Fields> columns = fields_;
  const std::string_view row_end = row_end_;
  const char between = separators_.data()[0];
  for (size_t row = 0; row < rows; ++row) {
    for (const Fields& column : columns) {
      if constexpr (!kOneByteBetween) out = copy_padded(out, column.before.data(), column.before.size());
      const size_t begin = column.offsets[row];
      out = copy_padded(out, column.bytes + begin, column.offsets[row + 1] - begin);
      if constexpr (kOneByteBetween) *out++ = between;
    }
    out = copy_padded(out - (kOneByteBetween ? 1 : 0), row_end.data(), row_end.size());
    row_ends[row] = static_cast<size_t>(out - start);
  }
  return out;
}

void RowFormatter::append(const Batch& batch, Buffer& out, std::vector<size_t>& row_ends) {
  size_t size = batch.rows * separators_.size();
  for (size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = schema_[columns_[index]];
    const Place place{.column = field.name, .first_row = batch.first_row, .losses = &losses_};
    const Column& fields = spell(batch.columns[columns_[index]], field, place, scratch_[index]);
    fields_[index].bytes = fields.data.data();
    fields_[index].offsets = fields.offsets.as<size_t>();
    size += fields.data.size();
  }
  row_ends.resize(row_ends.size() + batch.rows);
  size_t* ends = row_ends.data() + row_ends.size() - batch.rows;
  char* first = out.room(size);
  const bool is_simple = has_one_byte_between_ && !fields_.empty();
  out.set_end(is_simple ? interleave<true>(batch.rows, out.data(), first, ends)
                        : interleave<false>(batch.rows, out.data(), first, ends));
}

Batch header_of(const Schema& schema) {
  Batch names{.first_row = Place::kHeader, .rows = 1, .columns = std::vector<Column>(schema.size())};
  for (size_t index = 0; index < schema.size(); ++index) {
    Column& column = names.columns[index];
    column.reset(Type{}, 1);
    column.data.append(schema[index].name);
    column.begin_offsets()[1] = column.data.size();
  }
  return names;
}

}  // namespace tablehaul
