#pragma once

#include <map>

#include "files/input_options.h"
#include "table/survey.h"

namespace tablehaul {

// The columns of all the files together, and how each gets its type.
class ColumnPlan {
 public:
  static constexpr size_t kAbsent = SIZE_MAX;

  enum class Typing : uint8_t {
    none,      // text, to be inferred if the destination needs that
    json,      // likewise; also, true and false are booleans for any destination
    stored,    // by Parquet or a manifest
    declared,  // by the user
  };

  // Which files have semicolons as their delimiter, as those with decimal commas mostly do.
  enum class Semicolons : uint8_t { never, in_some, always };

  struct Planned {
    Field field;
    Typing typing = Typing::none;
    Conversion conversion;  // for where the values arrive as text
    ColumnSurvey survey;
    std::optional<Type> wanted;  // by a destination that converts the text itself
    bool is_selected = true;
  };

  explicit ColumnPlan(const InputOptions& options) : options_(options) {}

  // Adds those that are new by name. A column that has different types in two files gets one that holds both.
  void add_columns(const Schema& fields, Typing typing);

  // Applies --schema, --type and --columns. With `has_open_fields` any record may bring a new field, so a
  // name that is not known is no mistake, unless every record has been seen.
  void apply_options(bool has_open_fields, bool has_seen_all, bool has_used_schema);

  // Where each of `fields` is among all columns, or kAbsent.
  std::vector<size_t> find(const Schema& fields) const;

  // Adds a column's text to `survey`, if its type or spelling is for the data to show.
  void observe(size_t index, Column& read, ColumnSurvey& survey) const;

  // Settles types and spellings from the surveys.
  void conclude(Semicolons semicolons);

  // Whether a value shows another spelling than the one that was concluded for its column.
  bool contradicts(const Planned& column, std::string_view value) const;

  // Whether rows that have not been seen could still change a type or a spelling.
  bool is_tentative() const;

  std::vector<Planned>& all() { return columns_; }
  const std::vector<Planned>& all() const { return columns_; }

  // The selected columns, as indexes into `all`.
  const std::vector<size_t>& selection() const { return selection_; }
  const InputOptions& options() const { return options_; }
  Schema schema() const;

  // Whether the column's values are handed over as the text that they are, whatever its type.
  bool stays_text(const Planned& column) const;

 private:
  void select_the_rest();
  bool needs_spelling(const Planned& column) const;
  void choose_spelling(Planned& column, const ColumnSurvey& everywhere, Semicolons semicolons) const;
  size_t index_of(const std::string& name, std::string_view option, bool may_add);

  const InputOptions& options_;
  std::vector<Planned> columns_;
  std::multimap<std::string, size_t> by_name_;
  std::multimap<std::string, size_t> by_folded_name_;
  bool has_json_ = false;
  std::vector<size_t> selection_;
};

}  // namespace tablehaul
