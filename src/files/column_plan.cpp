#include "files/column_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {

std::vector<size_t> ColumnPlan::find(const Schema& fields) const {
  std::vector<size_t> indexes;
  std::map<std::string_view, size_t> seen;  // a name may repeat within a file
  for (const Field& field : fields) {
    const auto [first, last] = by_name_.equal_range(field.name);
    const auto match = std::ranges::next(first, static_cast<ptrdiff_t>(seen[field.name]++), last);
    indexes.push_back(match == last ? kAbsent : match->second);
  }
  // One export's header may be in capitals. JSON's names have a case of their own.
  for (size_t position = 0; position < fields.size() && !has_json_; ++position) {
    if (indexes[position] != kAbsent) continue;
    const auto [first, last] = by_folded_name_.equal_range(fold_case(fields[position].name));
    if (std::distance(first, last) == 1 && !std::ranges::contains(indexes, first->second))
      indexes[position] = first->second;
  }
  return indexes;
}

void ColumnPlan::add_columns(const Schema& fields, Typing typing) {
  has_json_ |= typing == Typing::json;
  const std::vector<size_t> indexes = find(fields);
  for (size_t position = 0; position < fields.size(); ++position) {
    const Field& field = fields[position];
    if (indexes[position] == kAbsent) {
      by_name_.emplace(field.name, columns_.size());
      by_folded_name_.emplace(fold_case(field.name), columns_.size());
      // A format file mixes typed fields with text.
      const Typing own = typing != Typing::stored || field.basis == Basis::stored ? typing
                         : field.basis == Basis::declared                         ? Typing::declared
                                                                                  : Typing::none;
      columns_.push_back({.field = field, .typing = own, .is_selected = options_.columns.empty()});
      if (columns_.size() > kMaxColumns)
        throw Error(Cause::value, fmt::format("there are more than {} different columns", kMaxColumns));
      continue;
    }
    Planned& column = columns_[indexes[position]];
    column.field.nullable |= field.nullable;
    if (column.typing == Typing::declared || field.source_type == kAlwaysNull ||
        (typing == Typing::stored && field.basis != Basis::stored))
      continue;
    if (column.field.source_type == kAlwaysNull) {
      column.field = {.name = field.name, .type = field.type, .source_type = field.source_type};
      column.typing = typing;
    } else if (column.typing == Typing::stored || typing == Typing::stored) {
      const Type before = std::exchange(column.field.type, type_for_both(column.field.type, field.type));
      if (!is_text(before.kind) && is_text(column.field.type.kind)) {
        options_.note(fmt::format("column \"{}\" is {} in one file and {} in another, so it is read as text",
                                  field.name, name_of(before), name_of(field.type)));
      }
    }
    column.typing = std::max(column.typing, typing);
  }
}

size_t ColumnPlan::index_of(const std::string& name, std::string_view option, bool may_add) {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  const auto is_alike = [&](const Planned& column) {
    return to_lower(trim(column.field.name)) == to_lower(name);
  };
  if (std::ranges::count_if(columns_, is_alike) == 1)
    return static_cast<size_t>(std::ranges::find_if(columns_, is_alike) - columns_.begin());
  if (may_add) {
    options_.note(fmt::format("{} names the field \"{}\", which no record has had so far", option, name));
    add_columns({{.name = name}}, Typing::json);
    return columns_.size() - 1;
  }
  std::string names;
  for (const Planned& column : columns_) names += (names.empty() ? "" : ", ") + column.field.name;
  throw Error(
      Cause::usage,
      fmt::format("{} names the column \"{}\", but the file has: {}", option, name, excerpt(names, 200)),
      "Check the name. If the file has no header, pass --in-header no.");
}

void ColumnPlan::apply_options(bool has_open_fields, bool has_seen_all, bool has_used_schema) {
  const bool may_add = has_open_fields && !has_seen_all;
  for (const auto& [option, fields] :
       {std::pair{"--schema", &options_.schema}, {"--type", &options_.types}}) {
    if (has_used_schema && fields == &options_.schema) continue;
    for (const Field& field : *fields) {
      Planned& column =
          columns_[index_of(field.name, option, fields == &options_.schema ? has_open_fields : may_add)];
      if (field.source_type.empty()) continue;  // only a name was given
      column.field.type = field.type;
      column.field.source_type = field.source_type;
      column.field.nullable = field.nullable;
      column.typing = Typing::declared;
    }
  }
  selection_.clear();
  for (const std::string& name : options_.columns) {
    selection_.push_back(index_of(name, "--columns", may_add));
    if (std::ranges::count(selection_, selection_.back()) > 1)
      throw Error(Cause::usage, fmt::format("--columns names \"{}\" twice", name));
    columns_[selection_.back()].is_selected = true;
  }
  select_the_rest();
  if (!options_.types_wanted) return;
  const std::vector<std::optional<Type>> wanted = options_.types_wanted(schema());
  for (size_t position = 0; position < selection_.size(); ++position) {
    Planned& column = columns_[selection_[position]];
    if (column.typing <= Typing::json) column.wanted = wanted[position];
  }
}

void ColumnPlan::select_the_rest() {
  if (!options_.columns.empty()) return;
  selection_.resize(columns_.size());
  std::iota(selection_.begin(), selection_.end(), 0);
}

bool ColumnPlan::stays_text(const Planned& column) const {
  return column.typing <= Typing::json &&
         (options_.types_wanted || std::ranges::contains(options_.rules.ignored, column.field.name));
}

bool ColumnPlan::needs_spelling(const Planned& column) const {
  const Kind kind = column.wanted.value_or(column.field.type).kind;
  if (column.wanted ? kind > Kind::timestamp_offset
                    : column.typing != Typing::declared || !has_fixed_width(kind))
    return false;
  const bool has_date = kind == Kind::date || kind == Kind::timestamp || kind == Kind::timestamp_offset;
  return is_number(kind) ? options_.spelling.decimal_mark == 0
                         : has_date && options_.spelling.date_order == DateOrder::unknown;
}

void ColumnPlan::observe(size_t index, Column& read, ColumnSurvey& survey) const {
  if (index != kAbsent && (!columns_[index].is_selected || !is_text(read.type.kind))) return;
  Column marked;
  Losses uncounted;
  const std::optional<std::string>& marker = options_.rules.null_marker;
  const Column& text = marker ? apply_null_marker(read, *marker, marked, uncounted) : read;
  const Planned* column = index == kAbsent ? nullptr : &columns_[index];
  if (column == nullptr || (!column->wanted && (column->typing == Typing::json ||
                                                (column->typing == Typing::none && options_.infers_types)))) {
    survey.add_for_type(text, /*only_booleans=*/!options_.infers_types);
  } else if (needs_spelling(*column)) {
    survey.add_for_spelling(text, column->wanted.value_or(column->field.type).kind);
  }
}

void ColumnPlan::conclude(Semicolons semicolons) {
  select_the_rest();
  // A column that shows nothing by itself follows the others, if they agree.
  ColumnSurvey everywhere;
  for (const Planned& column : columns_) everywhere.merge(column.survey);
  for (Planned& column : columns_) {
    if (column.typing <= Typing::json) column.field.type = column.survey.type();
    column.conversion = {
        .type = column.field.type,
        .spelled = column.typing == Typing::stored ? Spelled::as_we_write : Spelled::plainly};
    if (column.typing == Typing::declared) column.conversion.spelled = Spelled::freely;
    if (column.typing == Typing::declared || stays_text(column))
      choose_spelling(column, everywhere, semicolons);
    column.field.spelling = column.conversion.spelling;
    column.field.basis = column.typing == Typing::declared ? Basis::declared
                         : column.typing == Typing::stored ? Basis::stored
                                                           : Basis::guessed;
  }
}

void ColumnPlan::choose_spelling(Planned& column, const ColumnSurvey& everywhere,
                                 Semicolons semicolons) const {
  const bool is_integer = column.wanted.value_or(column.field.type).kind <= Kind::int64;
  const bool may_have_decimal_commas = semicolons != Semicolons::never || everywhere.has_decimal_comma();
  Spelling& spelling = column.conversion.spelling = options_.spelling;
  spelling.point_may_group = may_have_decimal_commas || is_integer;
  for (const ColumnSurvey* survey : {&std::as_const(column.survey), &everywhere}) {
    const Spelling shown = survey->spelling();
    if (spelling.date_order == DateOrder::unknown) spelling.date_order = shown.date_order;
    // Files with different delimiters have different origins, so one proves nothing of another. Nor does one
    // column's comma make thousands of another's 1.234, except in the kind of file that goes with decimal
    // commas.
    const bool is_borrowed_comma =
        survey == &everywhere && shown.decimal_mark == ',' && semicolons == Semicolons::never;
    if (spelling.decimal_mark == 0 && semicolons != Semicolons::in_some && !is_borrowed_comma)
      spelling.decimal_mark = shown.decimal_mark;
  }
  if (spelling.decimal_mark == 0 && is_integer && !may_have_decimal_commas &&
      column.survey.has_comma_before_digits())
    spelling.decimal_mark = '.';
}

bool ColumnPlan::contradicts(const Planned& column, std::string_view value) const {
  if (!needs_spelling(column)) return false;
  ColumnSurvey survey;
  survey.add_for_spelling(value, column.field.type.kind);
  const Spelling shown = survey.spelling();
  const Spelling& used = column.conversion.spelling;
  return (shown.decimal_mark != 0 && used.decimal_mark != 0 && shown.decimal_mark != used.decimal_mark) ||
         (shown.date_order != DateOrder::unknown && shown.date_order != used.date_order);
}

bool ColumnPlan::is_tentative() const {
  return std::ranges::any_of(columns_, [&](const Planned& column) {
    return column.is_selected &&
           (needs_spelling(column) || (column.typing <= Typing::json && !is_text(column.field.type.kind)));
  });
}

Schema ColumnPlan::schema() const {
  Schema fields;
  for (const size_t index : selection_) fields.push_back(columns_[index].field);
  return fields;
}

}  // namespace tablehaul
