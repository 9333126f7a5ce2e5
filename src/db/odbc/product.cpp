#include "db/odbc/product.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tablehaul::odbc {

const Product& product_named(std::string_view dbms_name) {
  using enum Product::FirstRow;
  static constexpr auto kProducts = std::to_array<Product>({
      {.name = "PostgreSQL",
       .set_up = "SET TIME ZONE 'UTC'",
       .uuid = "uuid",
       .long_text = "text",
       .binary = "bytea",
       .long_binary = "bytea",
       .longest_text = 10'485'760,
       .has_nul = false,
       .has_infinity = true,
       .temporary_schema = "pg_temp",
       .lock = "LOCK TABLE {0} IN SHARE ROW EXCLUSIVE MODE",
       .identity_override = "OVERRIDING SYSTEM VALUE ",
       .identity_advance = "SELECT setval(s, m) FROM (SELECT pg_get_serial_sequence({2}, {3}) s, max({1}) m "
                           "FROM {0}) t WHERE m > coalesce(pg_sequence_last_value(s::regclass), 0)",
       .generated_columns =
           "SELECT attname FROM pg_attribute WHERE attrelid = {0}::regclass AND attgenerated <> ''"},
      {.name = "SQL Server",
       .boolean = "bit",
       .timestamp = "datetime2({0})",
       .timestamp_offset = "datetimeoffset({0})",
       .uuid = "uniqueidentifier",
       .text = "nvarchar({0})",
       .long_text = "nvarchar(max)",
       .long_binary = "varbinary(max)",
       .second_digits = 7,
       .first_row = top,
       .temporary_mark = "#",
       .widening = "ALTER COLUMN {0} {1}{2}",
       .lock = "SELECT TOP 1 1 FROM {0} WITH (UPDLOCK, TABLOCK, HOLDLOCK)",
       .identity_insert = "SET IDENTITY_INSERT {0} ",
       .generated_columns = "SELECT name FROM sys.columns WHERE object_id = OBJECT_ID({0}) AND (is_computed "
                            "= 1 OR system_type_id = 189)"},
      {.name = "MySQL",
       .set_up = "SET SESSION sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), "
                 "time_zone = '+00:00'",
       .float32 = "FLOAT",
       .timestamp = "DATETIME({0})",
       .long_text = "LONGTEXT",
       .long_binary = "LONGBLOB",
       .first_row = limit,
       .widening = "MODIFY {0} {1}{2}",
       .lock = ""},
      {.name = "Oracle",
       .boolean = "NUMBER(1)",
       .int64 = "NUMBER(19)",
       .float32 = "BINARY_FLOAT",
       .float64 = "BINARY_DOUBLE",
       .time = "",
       .text = "VARCHAR2({0} CHAR)",
       .binary = "RAW({0})",
       .longest_text = 1'000,
       .second_digits = 7,
       .has_empty = false,
       .has_infinity = true,
       .widening = "MODIFY {0} {1}"},
      {.name = "DB2", .time = "", .text = "VARCHAR({0} CODEUNITS32)", .most_digits = 31, .second_digits = 7},
      {.name = "Teradata",
       .boolean = "BYTEINT",
       .float32 = "FLOAT",
       .text = "VARCHAR({0}) CHARACTER SET UNICODE",
       .long_text = "CLOB CHARACTER SET UNICODE",
       .binary = "VARBYTE({0})",
       .first_row = top,
       .widening = "ADD {0} {1}",
       .lock = ""},
      {.name = "Netezza",
       .time = "TIME",
       .timestamp = "TIMESTAMP",
       .text = "NVARCHAR({0})",
       .long_text = "NVARCHAR(16000)",
       .long_binary = "VARBINARY(64000)",
       .has_nul = false,
       .first_row = limit,
       .widening = "MODIFY COLUMN ({0} {1})",
       .lock = ""},
      {.name = "", .lock = ""},
  });
  const std::string name = to_lower(dbms_name).contains("mariadb") ? "mysql" : to_lower(dbms_name);
  return *std::ranges::find_if(kProducts,
                               [&](const Product& product) { return name.contains(to_lower(product.name)); });
}

}  // namespace tablehaul::odbc
