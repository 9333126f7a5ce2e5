#pragma once

#include "db/load/target.h"
#include "db/odbc/connection.h"

namespace tablehaul::odbc {

// A column as a driver describes it.
struct Described {
  SQLLEN sql_type = 0;
  SQLLEN size = 0;
  SQLLEN scale = 0;
  std::string type_name;
  bool is_unsigned = false;
};

// What has no logical type is text.
Type type_of(const Described& column);

// For a new column.
loading::ColumnType type_for(const Product& product, const Type& wanted);

}  // namespace tablehaul::odbc
