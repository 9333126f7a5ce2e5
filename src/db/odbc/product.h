#pragma once

#include <cstdint>
#include <string_view>

namespace tablehaul::odbc {

// What ODBC does not make uniform. The defaults are standard SQL. Patterns take a size; or a column, its type
// and any NOT NULL; or a table and a column, and then both as literals.
struct Product {
  std::string_view name;  // part of what the driver calls it
  std::string_view set_up;

  std::string_view boolean = "BOOLEAN";
  std::string_view int64 = "BIGINT";
  std::string_view float32 = "REAL";
  std::string_view float64 = "DOUBLE PRECISION";
  std::string_view time = "TIME({0})";  // empty for text
  std::string_view timestamp = "TIMESTAMP({0})";
  std::string_view timestamp_offset;  // empty for text
  std::string_view uuid;              // likewise
  std::string_view text = "VARCHAR({0})";
  std::string_view long_text = "CLOB";
  std::string_view binary = "VARBINARY({0})";
  std::string_view long_binary = "BLOB";
  uint32_t longest_text = 4'000;
  uint8_t most_digits = 38;
  uint8_t second_digits = 6;
  bool has_nul = true;
  bool has_empty = true;  // apart from NULL
  bool has_infinity = false;

  enum class FirstRow : uint8_t { fetch, limit, top } first_row = FirstRow::fetch;
  std::string_view temporary_schema;
  std::string_view temporary_mark;
  std::string_view widening = "ALTER COLUMN {0} SET DATA TYPE {1}";
  std::string_view lock = "LOCK TABLE {0} IN EXCLUSIVE MODE";
  std::string_view identity_override;  // before VALUES or SELECT
  std::string_view identity_insert;    // a statement that ON or OFF ends
  std::string_view identity_advance;
  std::string_view generated_columns;  // a query for a table's, where the driver does not tell
};

const Product& product_named(std::string_view dbms_name);

}  // namespace tablehaul::odbc
