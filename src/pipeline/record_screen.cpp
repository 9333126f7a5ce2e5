#include "pipeline/record_screen.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "table/column_text.h"

namespace tablehaul {

RecordScreen::RecordScreen(const RecordRules& rules, const Schema& schema, bool is_for_table,
                           bool has_open_fields)
    : rules_(rules), schema_(schema), is_for_table_(is_for_table), is_ignored_(schema.size()) {
  for (const Field& field : schema) names_.push_back(field.name);
  // A misspelt name must not let through what the rule was meant to hold back.
  const auto find = [&](std::string_view option, const std::string& name) {
    const std::optional<size_t> index = find_name(names_, name);
    if (index || has_open_fields) return index;
    throw Error(Cause::usage, fmt::format("{} names the field \"{}\", but the source has: {}", option, name,
                                          excerpt(fmt::to_string(fmt::join(names_, ", ")), 200)));
  };
  for (const std::string& name : rules.ignored) {
    if (const std::optional<size_t> index = find("--ignore-fields", name)) is_ignored_[*index] = true;
  }
  for (const std::string& name : rules.required) find("--require-fields", name);
  for (const Condition& condition : rules.conditions) find("--precondition", condition.field());
  for (const auto& [name, value] : is_for_table ? NamedValues() : rules.substitutes.by_column)
    find("--substitute", name);
  for (size_t index = 0; index < schema.size(); ++index) {
    if (is_ignored_[index] && !is_for_table) continue;
    kept_schema_.push_back(schema[index]);
    if (rules.null_marker) kept_schema_.back().nullable = true;
  }
  if (!std::ranges::contains(is_ignored_, false) && !schema.empty() && !has_open_fields)
    throw Error(Cause::usage, "--ignore-fields leaves no field");
}

const Field& RecordScreen::field_at(const Batch& batch, size_t index) const {
  return index < schema_.size() ? schema_[index] : batch.late_fields[index - schema_.size()];
}

bool RecordScreen::is_ignored(const Batch& batch, size_t index) const {
  return index < schema_.size() ? is_ignored_[index]
                                : rules_.ignores_late(field_at(batch, index).name, names_);
}

const Column* RecordScreen::find_column(const Batch& batch, const std::string& name) const {
  std::vector<std::string> names = names_;
  for (const Field& field : batch.late_fields) names.push_back(field.name);
  const std::optional<size_t> index = find_name(names, name);
  return index ? &batch.columns[*index] : nullptr;
}

std::optional<std::string> RecordScreen::substitute_for(const Field& field) const {
  if (is_for_table_ || !rules_.substitutes.for_absent) return std::nullopt;
  return rules_.substitutes.find(field.name, field.type.kind, {});
}

void RecordScreen::check(Batch& batch, Losses& losses, std::vector<RowProblem>& problems) {
  if (const std::optional<std::string>& marker = rules_.null_marker) {
    for (Column& column : batch.columns)
      std::swap(column, apply_null_marker(column, *marker, scratch_, losses));
  }

  for (const std::string& name : rules_.required) {
    const Column* column = find_column(batch, name);
    for (size_t row = 0; row < batch.rows && (column == nullptr || column->null_count > 0); ++row) {
      if (column != nullptr && !column->is_null(row)) continue;
      problems.push_back({row, name, "the field is required, but the record has no value for it",
                          "Mend the record, or take the field out of --require-fields.",
                          Ruling::lacked_required});
    }
  }
  for (const Condition& condition : rules_.conditions) {
    const Column* column = find_column(batch, condition.field());
    const Column* text = column == nullptr ? nullptr : &as_text(*column, scratch_);
    for (size_t row = 0; row < batch.rows; ++row) {
      const bool is_null = text == nullptr || text->is_null(row);
      if (!is_null && condition.holds(text->bytes_at(row))) continue;
      problems.push_back(
          {row, condition.field(),
           fmt::format("{} fails the precondition {}",
                       is_null ? "NULL" : "'" + excerpt(text->bytes_at(row)) + "'", condition.text()),
           "Mend the record, or change the --precondition.", Ruling::failed_precondition});
    }
  }
  check_fields(batch, problems);
}

void RecordScreen::check_fields(const Batch& batch, std::vector<RowProblem>& problems) const {
  const bool rejects_nested = !rules_.keeps_nested.value_or(!is_for_table_);
  for (size_t index = 0; index < batch.columns.size(); ++index) {
    const Column& column = batch.columns[index];
    if (column.marks.empty() || is_ignored(batch, index)) continue;
    const Field& field = field_at(batch, index);
    for (const size_t row : rejects_nested ? column.rows_marked(Mark::nested) : std::vector<size_t>()) {
      problems.push_back({row, field.name, "the value is a list or a map",
                          "Pass --nested json to keep it as JSON text, or name it in --ignore-fields.",
                          Ruling::rejected_nested});
    }
    if (!rules_.rejects_absent || is_for_table_ || substitute_for(field)) continue;
    for (const size_t row : column.absent_rows()) problems.push_back(absent_field_problem(row, field.name));
  }
}

void RecordScreen::replace_newlines(Column& column, std::string_view replacement, Losses& losses) {
  if (!column.data.view().contains('\n') && !column.data.view().contains('\r')) return;
  Buffer& out = scratch_.data;
  out.clear();
  size_t* offsets = column.offsets.as<size_t>();
  for (size_t row = 0, start = 0; row < column.rows; ++row) {
    std::string_view rest = column.data.view().substr(start, offsets[row + 1] - start);
    size_t at = rest.find_first_of("\r\n");
    if (at != std::string_view::npos) losses.add(Ruling::newlines_replaced);
    for (; at != std::string_view::npos; at = rest.find_first_of("\r\n")) {
      out.append(rest.substr(0, at));
      out.append(replacement);
      rest.remove_prefix(at + (rest.substr(at).starts_with("\r\n") ? 2 : 1));
    }
    out.append(rest);
    start = std::exchange(offsets[row + 1], out.size());
  }
  column.data.swap(out);
}

void RecordScreen::rewrite_values(Column& column, const Field& field, Losses& losses) {
  if (rules_.keeps_nested == true)
    losses.add(Ruling::nested_as_json, column.rows_marked(Mark::nested).size());
  if (rules_.newline && is_text(column.type.kind)) replace_newlines(column, *rules_.newline, losses);
  if (!rules_.substitutes.empty() &&
      &substitute_absent(column, substitute_for(field), scratch_, losses) != &column)
    std::swap(column, scratch_);
}

const Batch& RecordScreen::rewrite(Batch& batch, Losses& losses) {
  kept_.first_row = batch.first_row;
  kept_.rows = batch.rows;
  kept_.late_fields.clear();
  size_t kept = 0;
  for (size_t index = 0; index < batch.columns.size(); ++index) {
    Column& column = batch.columns[index];
    if (is_ignored(batch, index)) {
      losses.add(Ruling::ignored, column.rows - column.null_count);
      if (!is_for_table_) continue;
    } else {
      rewrite_values(column, field_at(batch, index), losses);
    }
    if (index >= schema_.size()) kept_.late_fields.push_back(field_at(batch, index));
    if (kept == kept_.columns.size()) kept_.columns.emplace_back();
    std::swap(kept_.columns[kept++], column);
  }
  kept_.columns.resize(kept);
  return kept_;
}

}  // namespace tablehaul
