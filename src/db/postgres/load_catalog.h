#pragma once

#include "db/load/target.h"
#include "db/postgres/connection.h"

namespace tablehaul::postgres {

// The type that a new column gets.
loading::ColumnType type_for(const Type& type, const loading::Storage& storage);

loading::TargetTable describe_table(Connection& connection, const loading::TableName& name);

// A foreign key of another table, as the statements that remove it and put it back.
struct Reference {
  std::string drop;
  std::string restore;
};

std::vector<Reference> references_to(Connection& connection, const std::string& quoted_table);

}  // namespace tablehaul::postgres
