#include "pipeline/record_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "table/column_text.h"
#include "table/moment_text.h"
#include "table/number_text.h"

namespace tablehaul {
namespace {

std::partial_ordering compare_numbers(const Number& left, const Number& right) {
  const int scale = std::max(left.scale, right.scale);
  const std::optional<Int128> scaled_left = left.scaled(scale);
  const std::optional<Int128> scaled_right = right.scaled(scale);
  if (scaled_left && scaled_right) return *scaled_left <=> *scaled_right;
  // The one that no longer fits is the further from zero.
  const bool is_less = scaled_left ? !right.is_negative : left.is_negative;
  return is_less ? std::partial_ordering::less : std::partial_ordering::greater;
}

Kind family_of(Kind kind) {
  if (is_integer(kind)) return Kind::int64;
  if (kind == Kind::float32) return Kind::float64;
  if (kind == Kind::number) return Kind::decimal;
  return kind == Kind::variant ? Kind::string : kind;
}

}  // namespace

Condition::Condition(std::string_view text) : text_(trim(text)) {
  const size_t after_name = text_.starts_with('[') ? text_.find(']') : 0;
  const size_t start = std::min(text_.find_first_of("=!<>", after_name), text_.size());
  const size_t end = std::min(text_.find_first_not_of("=!<>", start), text_.size());
  std::string_view name = std::string_view(text_).substr(0, start);
  std::string_view literal = trim(std::string_view(text_).substr(end));
  operator_ = text_.substr(start, end - start);
  is_quoted_ = literal.starts_with('\'') || literal.starts_with('"');
  const std::optional<std::string> value = take_item(literal, '\0', "''\"\"");
  field_ = take_item(name, '\0', "[]\"\"").value_or("");
  // Bare words with spaces are more likely a second comparison than a value.
  const bool is_whole = value && (is_quoted_ || (!value->empty() && !value->contains(' ')));
  if (field_.empty() || !is_whole ||
      !std::string_view("|=|==|!=|<>|<|<=|>|>=|").contains("|" + operator_ + "|")) {
    throw Error(Cause::usage, fmt::format("cannot read '{}' as one comparison", text_),
                "Write a field, one of = != < <= > >=, and a number or 'text'. Repeat the option for more.");
  }
  literal_ = *value;
  if (!is_quoted_ && to_lower(literal_) == "null")
    throw Error(Cause::usage, "nothing compares with NULL", "Use --require-fields.");
}

std::partial_ordering Condition::compare(std::string_view value) const {
  constexpr auto kUnordered = std::partial_ordering::unordered;
  if (const std::optional<Number> wanted = is_quoted_ ? std::nullopt : parse_number(literal_)) {
    const std::optional<Number> number = parse_number(trim(value));
    return number ? compare_numbers(*number, *wanted) : kUnordered;
  }
  if (!is_quoted_ && (literal_ == "true" || literal_ == "false")) {
    const std::optional<bool> truth = parse_boolean(value);
    return truth ? *truth <=> (literal_ == "true") : kUnordered;
  }
  const bool could_be_moment = literal_.size() >= 8 && (literal_[4] == '-' || literal_[2] == ':');
  if (const auto wanted = could_be_moment ? parse_moment(literal_, DateOrder::unknown) : std::nullopt) {
    const std::optional<Moment> moment = parse_moment(value, DateOrder::unknown);
    const bool is_alike = moment && moment->day.has_value() == wanted->day.has_value();
    return is_alike ? moment->utc_ticks() <=> wanted->utc_ticks() : kUnordered;
  }
  return value <=> literal_;
}

bool Condition::holds(std::string_view value) const {
  const std::partial_ordering order = compare(value);
  if (order == std::partial_ordering::unordered) return false;
  if (operator_ == "!=") return order != 0;
  return operator_.contains(order < 0 ? '<' : order > 0 ? '>' : '=');
}

std::optional<std::string> Substitutes::find(std::string_view column, Kind kind,
                                             const Spelling& spelling) const {
  std::optional<std::string> found;
  const auto take_first = [&](const auto& list, auto matches) {
    for (const auto& [key, value] : list) {
      if (!found && matches(key)) found = value;
    }
  };
  take_first(by_column, [&](const std::string& name) { return name == column; });
  take_first(by_column, [&](const std::string& name) { return to_lower(name) == to_lower(column); });
  take_first(by_type, [&](Kind given) { return given == kind; });
  take_first(by_type, [&](Kind given) { return family_of(given) == family_of(kind); });
  if (found && is_number(kind) && spelling.decimal_mark == ',') std::ranges::replace(*found, '.', ',');
  return found;
}

bool RecordRules::ignores_late(const std::string& field, std::span<const std::string> opening_fields) const {
  return std::ranges::any_of(ignored, [&](const std::string& name) {
    return name == field ||
           (fold_case(name) == fold_case(field) && !std::ranges::contains(opening_fields, name));
  });
}

Column& apply_null_marker(Column& column, std::string_view marker, Column& scratch, Losses& losses) {
  Column spelled;
  const Column& text = as_text(column, spelled);
  std::vector<size_t> rows;
  for (size_t row = 0; row < text.rows; ++row) {
    if (text.bytes_at(row) == marker && !text.is_null(row)) rows.push_back(row);
  }
  if (rows.empty()) return column;
  losses.add(Ruling::null_marker, rows.size());
  replace_values(text, rows, std::nullopt, scratch);
  return scratch;
}

const Column& substitute_absent(const Column& column, const std::optional<std::string>& substitute,
                                Column& scratch, Losses& losses) {
  const std::vector<size_t> rows = substitute ? column.absent_rows() : std::vector<size_t>();
  if (rows.empty()) return column;
  losses.add(Ruling::substituted_absent, rows.size());
  Column spelled;
  replace_values(as_text(column, spelled), rows, substitute, scratch);
  return scratch;
}

RowProblem absent_field_problem(size_t row, const std::string& field) {
  return {.row = row,
          .column = field,
          .reason = "the record lacks this field",
          .remedy = "Give it a --substitute, or leave --reject-absent out.",
          .ruling = Ruling::rejected_absent};
}

}  // namespace tablehaul
