#pragma once

// What the user asks of each record on its way, whatever the source and the destination.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

// A field compared with a literal, such as qty >= 1 or region <> 'test'.
class Condition {
 public:
  explicit Condition(std::string_view text);

  const std::string& text() const { return text_; }
  const std::string& field() const { return field_; }
  bool holds(std::string_view value) const;

 private:
  std::partial_ordering compare(std::string_view value) const;

  std::string text_;
  std::string field_;
  std::string operator_;
  std::string literal_;
  bool is_quoted_ = false;
};

// Values that stand in for absent or invalid ones. They are spelled as we write values.
struct Substitutes {
  NamedValues by_column;
  std::vector<std::pair<Kind, std::string>> by_type;
  bool for_absent = true;
  bool for_invalid = true;

  bool empty() const { return by_column.empty() && by_type.empty(); }

  // By the column's name, then its very type, then a related type: int stands for bigint too.
  std::optional<std::string> find(std::string_view column, Kind kind, const Spelling& spelling) const;
};

struct RecordRules {
  std::vector<std::string> ignored;
  std::vector<std::string> required;
  std::vector<Condition> conditions;
  std::optional<std::string> null_marker;
  std::optional<std::string> newline;  // what replaces each line break
  std::optional<bool> keeps_nested;    // unset: as JSON text in files, and refused in tables
  bool rejects_absent = false;
  Substitutes substitutes;

  // For a field that first appears in mid-stream. As elsewhere, a name stands for one that differs in case,
  // unless a field has that very name.
  bool ignores_late(const std::string& field, std::span<const std::string> opening_fields) const;
};

// `column`, or else `scratch` with its text, after the values that equal the marker have become NULL.
Column& apply_null_marker(Column& column, std::string_view marker, Column& scratch, Losses& losses);

// `column`, or else `scratch` with the substitute in place of each absent value.
const Column& substitute_absent(const Column& column, const std::optional<std::string>& substitute,
                                Column& scratch, Losses& losses);

RowProblem absent_field_problem(size_t row, const std::string& field);

}  // namespace tablehaul
