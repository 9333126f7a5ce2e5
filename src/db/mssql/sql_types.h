#pragma once

// SQL Server's column types, for loading.

#include "db/load/target.h"
#include "db/mssql/tds/column_info.h"

namespace tablehaul::mssql {

struct SqlType {
  std::string_view name;
  Type type;  // less the sizes that a declaration gives
  tds::Encoding encoding;
  tds::Framing framing;
  uint8_t id;             // in a bulk load, which always takes the form that allows NULL
  uint8_t size;           // if that form states one
  uint8_t id_in_variant;  // 0 if we never put it in a sql_variant
};

const SqlType& sql_type_named(std::string_view name);

// The type that a new column gets.
loading::ColumnType type_for(const Type& type, const loading::Storage& storage);

// From sys.columns. `name` is the system type's, or empty for a CLR type, which `user_type` then names.
loading::ColumnType type_in_catalog(std::string_view name, std::string user_type, int max_length,
                                    uint8_t precision, uint8_t scale, loading::Collation collation);

}  // namespace tablehaul::mssql
