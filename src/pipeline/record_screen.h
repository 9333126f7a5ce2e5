#pragma once

#include "pipeline/record_rules.h"

namespace tablehaul {

// Applies the record rules to one lane's batches.
class RecordScreen {
 public:
  // With `is_for_table`, absent and ignored fields are left to the destination, which knows its own columns
  // and may route by any field.
  // With `has_open_fields`, a rule may name a field that the schema lacks.
  RecordScreen(const RecordRules& rules, const Schema& schema, bool is_for_table, bool has_open_fields);

  // Of the batches that `rewrite` gives.
  const Schema& schema() const { return kept_schema_; }

  // Adds the rows that break a rule to `problems`, after marked values have become NULL.
  void check(Batch& batch, Losses& losses, std::vector<RowProblem>& problems);

  // Changes values as the rules say. The result holds the columns of `batch` until `check` is called again.
  const Batch& rewrite(Batch& batch, Losses& losses);

 private:
  const Field& field_at(const Batch& batch, size_t index) const;
  bool is_ignored(const Batch& batch, size_t index) const;
  const Column* find_column(const Batch& batch, const std::string& name) const;
  std::optional<std::string> substitute_for(const Field& field) const;
  void check_fields(const Batch& batch, std::vector<RowProblem>& problems) const;
  void rewrite_values(Column& column, const Field& field, Losses& losses);
  void replace_newlines(Column& column, std::string_view replacement, Losses& losses);

  const RecordRules& rules_;
  const Schema& schema_;
  bool is_for_table_;
  std::vector<std::string> names_;
  std::vector<bool> is_ignored_;
  Schema kept_schema_;
  Column scratch_;
  Batch kept_;
};

}  // namespace tablehaul
