#include "db/odbc/load_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "db/odbc/types.h"

namespace tablehaul::odbc {
namespace {

using Row = std::vector<std::string>;

// Columns of SQLColumns.
enum Column : uint8_t {
  kCatalog,
  kSchema,
  kTable,
  kName,
  kSqlType,
  kTypeName,
  kSize,
  kScale = 8,
  kNullable = 10,
  kDefault = 12
};

SQLLEN number_in(const std::string& text) {
  const auto magnitude =
      static_cast<SQLLEN>(parse_unsigned(text.substr(text.starts_with('-') ? 1 : 0)).value_or(0));
  return text.starts_with('-') ? -magnitude : magnitude;
}

// MySQL calls its schemas catalogs.
struct Place {
  Place(const Connection& connection, const loading::TableName& name)
      : has_schemas(connection.number_info<SQLUINTEGER>(SQL_SCHEMA_USAGE) != 0),
        catalog(has_schemas ? "" : name.schema),
        schema(has_schemas ? name.schema : ""),
        table(name.table) {}

  bool has_schemas;
  Wide catalog;
  Wide schema;
  Wide table;
};

// Those of the table itself: in a catalog function, _ stands for any character.
std::vector<Row> columns_of(const Connection& connection, const loading::TableName& name) {
  Place place(connection, name);
  const Statement statement(connection);
  statement.call([&](SQLHSTMT handle) {
    return SQLColumnsW(handle, place.catalog.data(), place.catalog.size(), place.schema.data(),
                       place.schema.size(), place.table.data(), place.table.size(), nullptr, 0);
  });
  std::vector<Row> rows = statement.rows();
  std::erase_if(rows, [&](const Row& row) {
    return fold_case(row.at(kTable)) != fold_case(name.table) ||
           (!name.schema.empty() &&
            fold_case(row[place.has_schemas ? kSchema : kCatalog]) != fold_case(name.schema));
  });
  if (std::ranges::any_of(rows, [&](const Row& row) {
        return row[kSchema] != rows.front()[kSchema] || row[kTable] != rows.front()[kTable];
      }))
    throw Error(Cause::usage, fmt::format("more than one table is called {}", name.shown()),
                "Give --into its schema too.");
  return rows;
}

loading::ColumnType type_in(const Row& row, bool is_unsigned) {
  const Described described{.sql_type = number_in(row[kSqlType]),
                            .size = number_in(row[kSize]),
                            .scale = number_in(row[kScale]),
                            .type_name = row[kTypeName],
                            .is_unsigned = is_unsigned};
  loading::ColumnType column{.type = type_of(described),
                             .name = to_lower(row[kTypeName]),
                             .declaration = row[kTypeName],
                             .is_built_in = false};
  const Type& type = column.type;
  if (type.kind == Kind::decimal) column.declaration += fmt::format("({},{})", type.precision, type.scale);
  if (type.length > 0 ||
      (has_seconds(type.kind) && column.name != "datetime" && column.name != "smalldatetime"))
    column.declaration += fmt::format("({})", std::max<uint32_t>(type.length, type.scale));
  return column;
}

}  // namespace

loading::TargetTable describe_table(const Connection& connection, const loading::TableName& name,
                                    const std::string& quoted) {
  const std::vector<Row> rows = columns_of(connection, name);
  loading::TargetTable table{.name = name, .exists = !rows.empty()};
  if (!table.exists) return table;

  const Statement none(connection);
  none.execute(fmt::format("SELECT * FROM {} WHERE 1 = 0", quoted));
  std::map<std::string, std::pair<bool, bool>> identity_and_unsigned;
  for (size_t index = 0; index < none.column_count(); ++index)
    identity_and_unsigned[none.text_of(index, SQL_DESC_NAME)] = {
        none.number_of(index, SQL_DESC_AUTO_UNIQUE_VALUE) != 0,
        none.number_of(index, SQL_DESC_UNSIGNED) != 0};
  none.rows();

  std::vector<Row> generated;
  if (const std::string_view query = connection.product().generated_columns; !query.empty()) {
    const Statement statement(connection);
    statement.execute(fmt::format(fmt::runtime(query), enclose(quoted, '\'', '\'')));
    generated = statement.rows();
  }
  for (const Row& row : rows) {
    const auto [is_identity, is_unsigned] = identity_and_unsigned[row[kName]];
    table.columns.push_back(
        {.name = row[kName],
         .type = type_in(row, is_unsigned),
         .nullable = number_in(row.at(kNullable)) != SQL_NO_NULLS,
         .has_default = is_identity || (!row.at(kDefault).empty() && to_lower(row[kDefault]) != "null"),
         .is_identity = is_identity,
         .is_generated = std::ranges::contains(generated, Row{row[kName]})});
  }

  Place place(connection, {.schema = name.schema.empty() ? rows.front()[kSchema] : name.schema,
                           .table = rows.front()[kTable]});
  const Statement keys(connection);
  keys.call([&](SQLHSTMT handle) {
    return SQLPrimaryKeysW(handle, place.catalog.data(), place.catalog.size(), place.schema.data(),
                           place.schema.size(), place.table.data(), place.table.size());
  });
  for (const Row& row : keys.rows()) table.key.push_back(row.at(kName));
  return table;
}

std::optional<std::string> find_follower(const Connection& connection, const loading::TableName& name) {
  constexpr size_t kReferringTable = 6;
  constexpr size_t kDeleteRule = 10;
  Place place(connection, name);
  const Statement statement(connection);
  statement.call([&](SQLHSTMT handle) {
    return SQLForeignKeysW(handle, place.catalog.data(), place.catalog.size(), place.schema.data(),
                           place.schema.size(), place.table.data(), place.table.size(), nullptr, 0, nullptr,
                           0, nullptr, 0);
  });
  for (const Row& row : statement.rows()) {
    const SQLLEN rule = number_in(row.at(kDeleteRule));
    if (rule != SQL_RESTRICT && rule != SQL_NO_ACTION && row[kReferringTable] != row[kTable])
      return row[kReferringTable];
  }
  return std::nullopt;
}

}  // namespace tablehaul::odbc
