#include "db/mssql/load_catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "db/mssql/sql_types.h"
#include "db/mssql/tds/collation.h"

namespace tablehaul::mssql {
namespace {

using Row = std::vector<std::string>;

std::string object_id(const loading::TableName& name) {
  return fmt::format("OBJECT_ID({})", literal(kBrackets.name(name.schema) + (name.schema.empty() ? "" : ".") +
                                              kBrackets.name(name.table)));
}

// The rows of a query that has `width` columns.
std::vector<Row> ask(Connection& connection, size_t width, const std::string& sql) {
  std::vector<Row> rows = connection.query(sql);
  if (!rows.empty() && rows.front().size() != width)
    throw tds::malformed("the catalog answered with other columns than were asked for");
  return rows;
}

int number_in(const std::string& text) {
  return text.starts_with('-') ? -1 : static_cast<int>(parse_unsigned(text).value_or(0));
}

// A collation's five bytes come only with a column that has it.
std::string collation_bytes(Connection& connection, const std::string& clause) {
  const std::unique_ptr<tds::ResultReader> result =
      connection.execute("SELECT TOP 0 CAST(N'' AS nvarchar(1))" + clause);
  if (result->columns().empty() || result->columns().front().collation.size() != tds::kCollationSize)
    throw tds::malformed("a text column has no collation");
  RawRows none;
  result->fetch(none, SIZE_MAX);
  return result->columns().front().collation;
}

}  // namespace

LoadCatalog::LoadCatalog(Connection& connection) : connection_(connection) {
  const std::vector<Row> rows =
      ask(connection, 6,
          "SELECT SCHEMA_NAME(), CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), "
          "CONCAT(@@SERVERNAME, '/', DB_NAME()), CAST(SERVERPROPERTY('ProductMajorVersion') AS int), "
          "CAST(SERVERPROPERTY('EngineEdition') AS int), CAST(SERVERPROPERTY('Babelfish') AS int)");
  if (rows.size() != 1) throw tds::malformed("the server does not describe its database");
  const Row& row = rows.front();
  default_schema_ = row[0].empty() ? "dbo" : row[0];
  ignores_case_ = to_lower(row[1]).contains("_ci_") || to_lower(row[1]).ends_with("_ci");
  identity_ = row[2];
  // SQL Server 2022, Synapse and Managed Instance.
  exports_by_select_ = number_in(row[3]) >= 16 || number_in(row[4]) == 6 || number_in(row[4]) >= 8;
  is_babelfish_ = row[5] == "1";
  default_collation_ = {.name = row[1], .wire = collation_bytes(connection, "")};
}

loading::Collation LoadCatalog::collation_named(const std::string& name) {
  if (name.empty() || name == default_collation_.name) return default_collation_;
  // It cannot be quoted.
  if (!std::ranges::all_of(
          name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }))
    throw tds::malformed("a collation has an impossible name");
  std::string& wire = collations_[name];
  if (wire.empty()) wire = collation_bytes(connection_, " COLLATE " + name);
  return {.name = name, .wire = wire};
}

loading::TargetTable LoadCatalog::describe(const loading::TableName& name) {
  const std::string id = object_id(name);
  const std::vector<Row> found =
      ask(connection_, 2, fmt::format("SELECT OBJECT_SCHEMA_NAME({0}), OBJECT_NAME({0})", id));
  if (found.empty() || found[0][1].empty())
    return {.name = {.schema = name.schema.empty() ? default_schema_ : name.schema, .table = name.table}};
  loading::TargetTable table{.name = {.schema = found[0][0], .table = found[0][1]}, .exists = true};
  if (is_babelfish_) table.name.table = name.table;  // which it reports in lower case, and cut short

  for (const Row& row :
       ask(connection_, 12,
           fmt::format("SELECT name, CASE WHEN system_type_id <> 240 THEN TYPE_NAME(system_type_id) END, "
                       "TYPE_NAME(user_type_id), max_length, precision, scale, "
                       "collation_name, is_nullable, is_identity, is_computed, default_object_id, "
                       "COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType') "
                       "FROM sys.columns WHERE object_id = {} ORDER BY column_id",
                       id))) {
    table.columns.push_back(
        {.name = row[0],
         .type = type_in_catalog(row[1], row[2], number_in(row[3]), static_cast<uint8_t>(number_in(row[4])),
                                 static_cast<uint8_t>(number_in(row[5])), collation_named(row[6])),
         .nullable = row[7] == "1",
         .has_default = row[8] == "1" || row[10] != "0",
         .is_identity = row[8] == "1",
         .is_generated = row[9] == "1" || row[1] == "timestamp" || number_in(row[11]) > 0});
  }
  if (table.columns.empty()) {
    throw Error(Cause::missing, fmt::format("{} is not a table; it may be a synonym", table.name.shown()),
                "Name the table itself.");
  }
  for (const Row& row :
       ask(connection_, 3,
           fmt::format("SELECT i.type + 100 * ISNULL(OBJECTPROPERTY(i.object_id, 'TableIsMemoryOptimized'), "
                       "0), i.is_primary_key, COL_NAME(i.object_id, c.column_id) "
                       "FROM sys.indexes i LEFT JOIN sys.index_columns c "
                       "ON c.object_id = i.object_id AND c.index_id = i.index_id AND "
                       "c.key_ordinal > 0 WHERE i.object_id = {} ORDER BY c.key_ordinal",
                       id))) {
    // Clustered, a clustered columnstore, or in memory, where TABLOCK is refused.
    if (row[0] == "1" || row[0] == "5" || number_in(row[0]) >= 100) table.is_heap = false;
    if (row[1] == "1") table.key.push_back(row[2]);
  }
  // ALTER COLUMN would drop a mask, or SPARSE.
  const std::string special =
      "SELECT name FROM sys.columns WHERE (is_masked = 1 OR is_sparse = 1) AND object_id = " + id;
  for (const std::string& column_name :
       is_babelfish_
           ? Row()
           : connection_.query_column("IF OBJECT_ID('sys.masked_columns') IS NOT NULL EXEC sp_executesql " +
                                      literal(special))) {
    for (loading::TargetColumn& column : table.columns) column.type.can_widen &= column.name != column_name;
  }
  // OBJECTPROPERTY knows no such thing, and servers before 2016 have no such column.
  table.is_external =
      !is_babelfish_ &&
      connection_.query_column(fmt::format(
          "IF OBJECT_ID('sys.external_tables') IS NOT NULL EXEC sp_executesql {}",
          literal("SELECT 'external' FROM sys.external_tables WHERE object_id = " + id))) == Row{"external"};
  return table;
}

bool LoadCatalog::can_truncate(const loading::TableName& name) {
  // TRUNCATE would also start an identity again, so that old numbers came back for other rows.
  return connection_.query_column(fmt::format(
             "SELECT 'plain' FROM sys.tables t WHERE t.object_id = {} AND t.is_replicated = 0 AND "
             "t.is_merge_published = 0 AND t.is_tracked_by_cdc = 0 "
             "AND HAS_PERMS_BY_NAME({}, 'OBJECT', 'ALTER') = 1 "
             "AND ISNULL(OBJECTPROPERTY(t.object_id, 'TableTemporalType'), 0) = 0 AND "
             "ISNULL(OBJECTPROPERTY(t.object_id, 'TableIsMemoryOptimized'), 0) = 0 "
             "AND NOT EXISTS (SELECT 1 FROM sys.columns WHERE object_id = t.object_id AND (is_identity = 1 "
             "OR COLUMNPROPERTY(object_id, name, 'GeneratedAlwaysType') > 0)) "
             "AND NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = t.object_id) "
             "AND NOT EXISTS (SELECT 1 FROM sys.triggers WHERE parent_id = t.object_id) "
             "AND NOT EXISTS (SELECT 1 FROM sys.change_tracking_tables WHERE object_id = t.object_id) "
             "AND NOT EXISTS (SELECT 1 FROM sys.views v WHERE OBJECTPROPERTY(v.object_id, 'IsIndexed') = 1)",
             object_id(name), literal(kBrackets.name(name.schema) + "." + kBrackets.name(name.table)))) ==
         Row{"plain"};
}

std::vector<LoadCatalog::Reference> LoadCatalog::references_to(const loading::TableName& name) {
  std::vector<Reference> references;
  for (const Row& row :
       ask(connection_, 4,
           fmt::format("SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), name, "
                       "is_not_trusted FROM sys.foreign_keys "
                       "WHERE referenced_object_id = {} AND parent_object_id <> referenced_object_id AND "
                       "is_disabled = 0",
                       object_id(name)))) {
    references.push_back(
        {.table = {.schema = row[0], .table = row[1]}, .constraint = row[2], .is_trusted = row[3] == "0"});
  }
  return references;
}

}  // namespace tablehaul::mssql
