#pragma once

#include "table/schema.h"
#include "table/sql_tokens.h"

namespace tablehaul {

// A type as SQL Server, PostgreSQL, Netezza or our own manifests name it, such as "numeric(10,2)".
Field parse_sql_type(std::string_view text);

// A CREATE TABLE statement, or just its list of columns. Constraints and defaults are passed over.
Schema parse_schema(std::string_view text);

// The same, for a format whose layout depends on more than the logical type. The tokens point into `text`.
struct ColumnDefinition {
  Field field;
  std::vector<SqlToken> tokens;  // after the name
};

std::vector<ColumnDefinition> parse_definitions(std::string_view text);

}  // namespace tablehaul
