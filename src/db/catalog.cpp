#include "db/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "table/number_text.h"

namespace tablehaul {

// In these, {0} is a table's name as a literal.
struct CatalogSql {
  std::string_view product;
  std::string_view tables;
  std::string_view references;
  std::string_view natural_key;
  std::string_view estimated_rows;
  std::string_view is_frozen;  // gives the consistency, if nothing can change the database
  std::string_view hold_view;  // gives a row, with any snapshot's name, if a transaction holds the view
  std::string_view value = "k";
  std::string_view sample;
};

namespace {

using loading::Rows;
using loading::TargetColumn;
using loading::TargetTable;

constexpr std::string_view kSqlServer = "SQL Server";
constexpr std::string_view kSqlite = "SQLite";
// A sample has whole pages, so it needs far more rows than there are ranges.
constexpr uint64_t kSampledRows = 200'000;
constexpr uint64_t kSampledRowsOfARange = 4'000;

constexpr auto kProducts = std::to_array<CatalogSql>({
    {.product = kSqlServer,
     .tables = "SELECT SCHEMA_NAME(t.schema_id), t.name, (SELECT SUM(p.rows) FROM sys.partitions p WHERE "
               "p.object_id = t.object_id AND p.index_id < 2) * "
               "(SELECT COUNT(*) * 16 FROM sys.columns c WHERE c.object_id = t.object_id) FROM sys.tables t "
               "WHERE t.is_ms_shipped = 0",
     .references = "SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id), "
                   "OBJECT_SCHEMA_NAME(referenced_object_id), "
                   "OBJECT_NAME(referenced_object_id) FROM sys.foreign_keys",
     .natural_key = "SELECT TOP 1 COL_NAME(object_id, column_id) FROM sys.index_columns WHERE object_id = "
                    "OBJECT_ID({0}) AND index_id < 2 AND "
                    "(partition_ordinal = 1 OR key_ordinal = 1) ORDER BY partition_ordinal DESC",
     .estimated_rows =
         "SELECT SUM(rows) FROM sys.partitions WHERE object_id = OBJECT_ID({0}) AND index_id < 2",
     .is_frozen = "SELECT CASE WHEN source_database_id IS NULL THEN 'read-only' ELSE 'database-snapshot' END "
                  "FROM sys.databases "
                  "WHERE name = DB_NAME() AND (source_database_id IS NOT NULL OR (is_read_only = 1 AND "
                  "is_in_standby = 0))",
     .sample = " TABLESAMPLE ({:.6f} PERCENT)"},
    {.product = "PostgreSQL",
     .tables = "SELECT n.nspname, c.relname, coalesce((SELECT sum(pg_table_size(relid)) FROM "
               "pg_partition_tree(c.oid)), pg_table_size(c.oid)) "
               ", CASE WHEN c.relkind = 'r' AND c.relhassubclass THEN c.oid END "
               "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
               "WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname "
               "<> 'information_schema'",
     .references = "SELECT m.nspname, c.relname, n.nspname, p.relname FROM pg_constraint k JOIN pg_class c "
                   "ON c.oid = k.conrelid "
                   "JOIN pg_namespace m ON m.oid = c.relnamespace JOIN pg_class p ON p.oid = k.confrelid "
                   "JOIN pg_namespace n ON n.oid = p.relnamespace",
     .natural_key = "SELECT attname FROM pg_attribute WHERE attrelid = {0}::regclass AND attnum = coalesce("
                    "(SELECT nullif(partattrs[0], 0) FROM pg_partitioned_table WHERE partrelid = attrelid), "
                    "(SELECT indkey[0] FROM pg_index WHERE indrelid = attrelid AND indisclustered))",
     .estimated_rows =
         "SELECT reltuples::bigint FROM pg_class WHERE oid = {0}::regclass AND relkind IN ('r', 'p', 'm')",
     .hold_view = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT pg_export_snapshot()",
     .sample = " TABLESAMPLE SYSTEM ({:.6f})"},
    // Without a write-ahead log, a reader keeps writers out.
    {.product = kSqlite,
     .tables = "SELECT '', name, 0 FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' "
               "ESCAPE '\\'",
     .references = "SELECT '', t.name, '', k.\"table\" FROM sqlite_master t, pragma_foreign_key_list(t.name) "
                   "k WHERE t.type = 'table'",
     .hold_view =
         "BEGIN; SELECT '' FROM sqlite_master, pragma_journal_mode WHERE journal_mode <> 'wal' LIMIT 1",
     .value =
         "CASE typeof(k) WHEN 'text' THEN 's' || k WHEN 'blob' THEN 'x' || hex(k) ELSE 'n' || quote(k) END"},
});

std::string first_value(const Rows& rows) {
  return rows.empty() || rows.front().empty() ? "" : rows.front().front();
}

}  // namespace

Catalog::Catalog(std::unique_ptr<loading::Session> session)
    : session_(std::move(session)),
      quoting_(session_->traits().quoting),
      sql_(std::ranges::find(kProducts, session_->traits().product, &CatalogSql::product)) {
  if (sql_ == kProducts.end()) sql_ = nullptr;
}

std::vector<Catalog::Table> Catalog::tables() const {
  std::vector<Table> tables;
  for (const auto& row : session_->query(std::string(sql_->tables))) {
    if (!row.at(1).starts_with(loading::kOwnPrefix))
      tables.push_back({.name = {.schema = row[0], .table = row[1]},
                        .bytes = parse_unsigned(row.at(2)).value_or(0),
                        .id = row.size() > 3 ? parse_unsigned(row[3]).value_or(0) : 0});
  }
  return tables;
}

std::vector<std::pair<loading::TableName, loading::TableName>> Catalog::references() const {
  std::vector<std::pair<loading::TableName, loading::TableName>> pairs;
  for (const auto& row : session_->query(std::string(sql_->references)))
    pairs.push_back({{.schema = row.at(0), .table = row.at(1)}, {.schema = row.at(2), .table = row.at(3)}});
  return pairs;
}

std::string Catalog::with_name(std::string_view sql, const TargetTable& table) const {
  const std::string name =
      literal_of((sql_->product == kSqlServer ? "u" : "s") + session_->quote(table.name));
  return sql.empty() ? "" : first_value(session_->query(fmt::format(fmt::runtime(sql), name)));
}

std::string Catalog::natural_key(const TargetTable& table) const {
  const std::string column = with_name(sql_->natural_key, table);
  return column.empty() && !table.key.empty() ? table.key.front() : column;
}

std::optional<Catalog::View> Catalog::share_view(const TargetTable& table, bool must_outlive_run) const {
  if (const std::string frozen = with_name(sql_->is_frozen, table); !frozen.empty())
    return View{.consistency = frozen, .outlives_run = true};
  if (must_outlive_run || sql_->hold_view.empty()) return std::nullopt;
  const size_t split = sql_->hold_view.find(';');
  session_->run(std::string(sql_->hold_view.substr(0, split)));
  const Rows held = session_->query(std::string(sql_->hold_view.substr(split + 1)));
  if (held.empty()) return std::nullopt;
  return View{.consistency = "snapshot", .snapshot = first_value(held)};
}

std::string Catalog::advice_on_views() const {
  return sql_->product == kSqlServer ? "Read from a database snapshot: CREATE DATABASE … AS SNAPSHOT OF …, "
                                       "and name that in the endpoint. "
                                     : "";
}

std::string Catalog::tagged(const TargetColumn& column, std::string text) const {
  if (sql_->product == kSqlite) return text;
  if (sql_->product != kSqlServer) return "s" + text;
  const Kind kind = column.type.type.kind;
  // The only form of a datetime that no language reads with its day first.
  if ((kind == Kind::timestamp || kind == Kind::timestamp_offset) && text.size() > 10) text[10] = 'T';
  // N'…' would sort a varchar by other rules, and keep its index from being used.
  return (kind == Kind::binary                                     ? "x"
          : kind == Kind::string && !column.type.storage.is_narrow ? "u"
                                                                   : "s") +
         text;
}

std::vector<std::string> Catalog::boundaries(const Selection& selection, const TargetTable& table,
                                             const TargetColumn& column, size_t count) const {
  const std::string key = session_->quote(column.name);
  std::string select = select_statement(
      narrowed(selection, key + " IS NOT NULL"), quoting_,
      fmt::format("{0} AS k, ROW_NUMBER() OVER (ORDER BY {0}) AS r, SUM(CAST(1 AS bigint)) OVER () AS c",
                  key));
  const auto cut = [&](const std::string& rows) {
    return session_->query(
        fmt::format("SELECT {0} FROM ({1}) AS q WHERE r > 1 AND ((r - 1) * {2}) % c < {2} ORDER BY r",
                    sql_->value, rows, count));
  };
  Rows rows;
  const uint64_t wanted =
      std::max<uint64_t>(std::min(kSampledRows, kSampledRowsOfARange * count), 100 * count);
  if (const uint64_t size = parse_unsigned(with_name(sql_->estimated_rows, table)).value_or(0);
      size > 2 * std::max(wanted, kSampledRows) && selection.where.empty()) {
    const std::string sample = fmt::format(fmt::runtime(sql_->sample),
                                           100 * static_cast<double>(wanted) / static_cast<double>(size));
    try {
      rows = cut(std::string(select).insert(select.rfind(" WHERE (" + key), sample));
    } catch (const Error& failure) {
      // Some servers that speak TDS cannot sample.
      if (failure.cause() != Cause::server || failure.retry_may_help() || sql_->product != kSqlServer) throw;
    }
  }
  if (rows.empty()) rows = cut(select);
  std::vector<std::string> values;
  for (const auto& row : rows) {
    std::string value = tagged(column, row.at(0));
    // A literal might not keep such text as it is, and ranges would overlap if that changed its order.
    const bool is_narrow = sql_->product == kSqlServer && value.starts_with('s');
    if (std::ranges::any_of(value, [&](uint8_t c) { return c < ' ' || (is_narrow && c > '~'); })) continue;
    if (values.empty() || values.back() != value) values.push_back(std::move(value));
  }
  return values;
}

std::optional<std::string> Catalog::highest(const Selection& selection, const TargetColumn& column) const {
  const std::string key = session_->quote(column.name);
  const std::string top = session_->first_row_of(
      fmt::format("{} ORDER BY {} DESC",
                  select_statement(narrowed(selection, key + " IS NOT NULL"), quoting_, key + " AS k"), key));
  const Rows rows = session_->query(fmt::format("SELECT {} FROM ({}) AS q", sql_->value, top));
  return rows.empty() ? std::nullopt : std::optional(tagged(column, first_value(rows)));
}

std::string Catalog::is_settled(const TargetColumn& column) const {
  const Kind kind = column.type.type.kind;
  if (sql_->product == kSqlServer)
    return kind == Kind::binary && column.is_generated ? quote(column.name) + " < MIN_ACTIVE_ROWVERSION()"
                                                       : "";
  if (sql_->product == kSqlite || (kind != Kind::timestamp && kind != Kind::timestamp_offset)) return "";
  return quote(column.name) +
         " < (SELECT coalesce(min(xact_start), 'infinity') FROM pg_stat_activity WHERE backend_xid IS NOT "
         "NULL AND datname = current_database())";
}

bool Catalog::has_rows(const Selection& selection) const {
  return session_->probe(select_statement(selection, quoting_, "1")).has_value();
}

std::string Catalog::compare(const std::string& column, std::string_view operation,
                             const std::string& value) const {
  return fmt::format("{} {} {}", quote(column), operation, literal_of(value));
}

std::string Catalog::literal_of(const std::string& value) const {
  const std::string text = value.substr(1);
  std::string literal = enclose(text, '\'', '\'');
  if (value.starts_with('n') && split_number(text)) {
    literal = text;
  } else if (value.starts_with('x') && parse_hex(text)) {
    literal = sql_->product == kSqlServer ? "0x" + text : "X" + literal;
  } else if (value.starts_with('u') && sql_->product == kSqlServer) {
    literal = "N" + literal;
  } else if (!value.starts_with('s')) {
    throw Error(Cause::value, fmt::format("'{}' cannot bound a range", excerpt(text)));
  } else if (sql_->product != kSqlServer && sql_->product != kSqlite && text.contains('\\')) {
    for (size_t at = 0; (at = literal.find('\\', at)) != std::string::npos; at += 2)
      literal.insert(at, 1, '\\');
    literal = "E" + literal;
  }
  return literal;
}

}  // namespace tablehaul
