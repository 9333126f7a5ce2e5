#include "format/row_formatter.h"

#include <algorithm>

namespace tablehaul {

RowFormatter::RowFormatter(const Schema& schema, const std::vector<std::string>& before_fields,
                           std::string_view row_end, Losses& losses, std::vector<size_t> columns)
    : schema_(schema),
      losses_(losses),
      columns_(std::move(columns)),
      scratch_(std::min(before_fields.size(), Interleaver::kColumnsAtOnce)) {
  while (columns_.size() < before_fields.size()) columns_.push_back(columns_.size());
  for (const std::string& before : before_fields) separators_.append(before);
  separators_.append(row_end);
  row_end_ = separators_.view();
  for (const std::string& before : before_fields) {
    before_fields_.push_back(row_end_.substr(0, before.size()));
    row_end_.remove_prefix(before.size());
  }
}

void RowFormatter::append(const Batch& batch, Buffer& out, std::vector<size_t>& row_ends) {
  const auto fields_of = [&](size_t index) -> Interleaver::Fields {
    const Field& field = schema_[columns_[index]];
    const Place place{.column = field.name, .first_row = batch.first_row, .losses = &losses_};
    const Column& column = batch.columns[columns_[index]];
    const Column& fields = spell(column, field, place, scratch_[index % Interleaver::kColumnsAtOnce]);
    return {.bytes = fields.data.data(),
            .offsets = fields.offsets.as<size_t>(),
            .before = before_fields_[index],
            .source = &column};
  };
  row_ends.resize(row_ends.size() + batch.rows);
  interleaver_.append(batch.rows, before_fields_.size(), fields_of, row_end_, out,
                      row_ends.data() + row_ends.size() - batch.rows);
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
