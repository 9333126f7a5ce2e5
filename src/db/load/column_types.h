#pragma once

// Which type a new column gets, and which a column needs once a value has outgrown it.

#include "db/load/session.h"

namespace tablehaul::loading {

struct NewColumn {
  ColumnType type;
  bool is_guess = false;       // only the values so far say that it is of this kind
  bool is_sized_by_us = true;  // so it grows without --drift
};

// As SQLite's columns may be.
inline bool is_untyped(const Field& field) {
  return field.type.kind == Kind::variant && field.source_type != "sql_variant";
}

// The narrowest type that holds these values, or text if there are none.
Type guess_from(const Column* values);

// `values` are some of the field's, if there are any yet. `like` is its column in the source, if it has one.
NewColumn choose_type(const Field& field, const Column* values, const TargetColumn* like,
                      bool is_same_product, const LoadOptions& options, const Session& session);

// A type that holds `value` as well as all that `type` holds, unchanged. Nothing if the database has none.
std::optional<ColumnType> widen(const ColumnType& type, std::string_view value, const Fault& fault,
                                bool is_guess, const Session& session);

// For a guess that was wrong: text, which holds anything.
ColumnType text_type(const LoadOptions& options, const Session& session);

}  // namespace tablehaul::loading
