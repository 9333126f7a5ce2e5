#include "db/sqlite/sqlite_session.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/system.h"
#include "db/sqlite/column_types.h"
#include "db/sqlite/row_inserter.h"

namespace tablehaul::sqlite {
namespace {

using namespace loading;

constexpr Traits kTraits{.product = "SQLite",
                         .quoting = kDoubleQuotes,
                         .ignores_case = true,
                         .has_one_writer = true,
                         .adds_key_last = false};

std::string literal(std::string_view text) { return enclose(text, '\'', '\''); }

class NewFile {
 public:
  explicit NewFile(const std::string& path) : path_(::access(path.c_str(), F_OK) == 0 ? "" : path) {}
  ~NewFile() {
    std::error_code missing;
    if (!path_.empty() && std::filesystem::file_size(path_, missing) == 0) ::unlink(path_.c_str());
  }

 private:
  std::string path_;
};

class SqliteSession final : public Session {
 public:
  SqliteSession(const std::string& path, Database::Access access, const std::stop_token& stop)
      : path_(path), new_file_(path), database_(path, access, stop) {}

  const Traits& traits() const override { return kTraits; }
  void obey(const std::stop_token& stop) override { database_.obey(stop); }

  ColumnType type_for(const Type& type, const Storage& storage) const override {
    ColumnType chosen = sqlite::type_for(type);
    if (storage.collation.wire.empty()) chosen.storage.collation = storage.collation;
    return chosen;
  }

  void encode(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) const override {
    encode_values(type, values, wire, faults);
  }

  std::string row_start(size_t /*columns*/) const override { return {}; }

  Rows query(const std::string& sql) override { return database_.query(sql); }

  TargetTable describe(const TableName& name) override {
    if (!name.schema.empty() && to_lower(name.schema) != "main") {
      throw Error(Cause::usage, fmt::format("SQLite has no schema \"{}\"", name.schema),
                  "Name the table alone. Put a name that holds a dot in [brackets].");
    }
    TargetTable table{.name = {.schema = "", .table = name.table}};
    std::map<uint64_t, std::string> key;
    for (const auto& row : query(fmt::format("SELECT name, type, \"notnull\", dflt_value IS NOT NULL, pk, "
                                             "hidden FROM pragma_table_xinfo({}, 'main')",
                                             literal(name.table)))) {
      TargetColumn& column = table.columns.emplace_back(TargetColumn{.name = row[0],
                                                                     .type = type_declared_as(row[1]),
                                                                     .nullable = row[2] == "0",
                                                                     .has_default = row[3] == "1",
                                                                     .is_generated = row[5] != "0"});
      if (row[4] != "0") key[parse_unsigned(row[4]).value_or(0)] = row[0];
      const char* collation = nullptr;
      sqlite3_table_column_metadata(database_.handle(), "main", name.table.c_str(), row[0].c_str(), nullptr,
                                    &collation, nullptr, nullptr, nullptr);
      if (collation != nullptr && to_lower(collation) != "binary")
        column.type.storage.collation.name = quote(collation);
    }
    table.exists = !table.columns.empty();
    for (const auto& [position, column] : key) table.key.push_back(column);
    for (TargetColumn& column : table.columns) {
      // NULL there asks for the next number, which would be a change.
      if (table.key == std::vector{column.name} && is_row_id(name.table)) {
        column.is_identity = column.has_default = true;
        column.nullable = column.type.can_widen = false;
      }
    }
    return table;
  }

  std::string identity() override {
    struct stat status{};
    ::stat(path_.c_str(), &status);
    return fmt::format("{}/{}", status.st_dev, status.st_ino);
  }

  std::string bulk_statement(const Bulk& bulk) const override {
    return fmt::format("{} INTO {} ({}) VALUES", insert_verb(bulk.table), quote(bulk.table),
                       quote(bulk.columns));
  }

  void begin_bulk(const Bulk& bulk) override {
    inserter_.emplace(database_, bulk_statement(bulk), bulk.columns.size());
  }

  bool send(std::string_view rows) override {
    if (inserter_) inserted_ += inserter_->insert(rows);
    return true;
  }

  uint64_t end_bulk() override {
    inserter_.reset();
    return std::exchange(inserted_, 0);
  }

  TableName temporary(const std::string& name) const override { return {.schema = "temp", .table = name}; }

  // There is no ALTER COLUMN, and copying the table would lose what refers to it. So the type is edited in
  // the schema, as SQLite's manual describes. Renaming the column first has SQLite mark where that is.
  void widen_column(const TableName& table, const TargetColumn& column) override {
    const std::string schema = table.schema.empty() ? "main" : table.schema;
    const std::string mark = quote(std::string(kOwnPrefix) + unique_id());
    const std::vector<std::string> old =
        query(fmt::format("SELECT type, pk FROM pragma_table_xinfo({}, '{}') WHERE name = {}",
                          literal(table.table), schema, literal(column.name)))
            .at(0);
    const bool changes_affinity = affinity_of(old[0]) != affinity_of(column.type.declaration);
    run(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", quote(table), quote(column.name), mark));
    const std::string where =
        fmt::format("WHERE type = 'table' AND name = {} COLLATE NOCASE", literal(table.table));
    std::string sql = query(fmt::format("SELECT sql FROM {}.sqlite_master {}", schema, where)).at(0).at(0);
    size_t at = sql.find(mark);
    const auto type_at = [&] {
      return std::min(sql.find_first_not_of(" \t\r\n", at + mark.size()), sql.size());
    };
    while (at != std::string::npos && to_lower(sql.substr(type_at(), old[0].size())) != to_lower(old[0]))
      at = sql.find(mark, at + 1);
    if (at == std::string::npos || (old[1] != "0" && changes_affinity)) {
      throw Error(Cause::server,
                  fmt::format("SQLite cannot change column \"{}\" of {} to {}", column.name, table.shown(),
                              column.type.declaration),
                  "Create the table with that type, or declare it with --type.");
    }
    sql.replace(type_at(), old[0].size(), column.type.declaration);
    const uint64_t version =
        parse_unsigned(query(fmt::format("PRAGMA {}.schema_version", schema)).at(0).at(0)).value_or(0);
    run(
        fmt::format("PRAGMA writable_schema = ON; UPDATE {0}.sqlite_master SET sql = {1} {2}; PRAGMA "
                    "{0}.schema_version = {3}; PRAGMA writable_schema = RESET",
                    schema, literal(sql), where, version + 1));
    if (changes_affinity) convert_values(table, mark);
    run(fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", quote(table), mark, quote(column.name)));
  }

  void clear(const TargetTable& table) override {
    run("DELETE FROM " + quote(table.name));
    unchecked_.insert(table.name.table);
    for (const auto& row :
         query(fmt::format("SELECT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE "
                           "m.type = 'table' AND k.\"table\" = {} COLLATE NOCASE",
                           literal(table.name.table))))
      unchecked_.insert(row[0]);
  }

  uint64_t insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                  const std::string& select) override {
    return run(fmt::format("{} INTO {} ({}) {}", insert_verb(table.name), quote(table.name), quote(columns),
                           select));
  }

  // While foreign keys are enforced, a DELETE would cascade. So a replace checks them at its end instead.
  void begin(Mode mode) override {
    run(mode == Mode::replace ? "BEGIN IMMEDIATE"
                              : "PRAGMA foreign_keys = ON; BEGIN IMMEDIATE; PRAGMA defer_foreign_keys = ON");
  }

  void check_references() override {
    for (const std::string& table : std::exchange(unchecked_, {})) {
      const auto broken =
          probe(fmt::format("SELECT parent FROM pragma_foreign_key_check({})", literal(table)));
      if (!broken) continue;
      throw Error(Cause::server,
                  fmt::format("FOREIGN KEY constraint failed: rows of {} would refer to rows that {} lacks",
                              table, broken->front()),
                  "Load the missing rows too, or use --mode upsert.");
    }
  }

 private:
  uint64_t execute(const std::string& sql) override {
    database_.query(sql);
    return static_cast<uint64_t>(sqlite3_changes64(database_.handle()));
  }

  // A key of one column has no index of its own only if it is the row's number.
  bool is_row_id(const std::string& table) const {
    return database_
        .query(fmt::format("SELECT 1 FROM pragma_index_list({}, 'main') WHERE origin = 'pk'", literal(table)))
        .empty();
  }

  // A table may say that a duplicate is to be dropped, or to replace its twin. We overrule only such a table,
  // since the same words would overrule those in triggers too.
  std::string_view insert_verb(const TableName& table) const {
    const auto found =
        database_.query(fmt::format("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = {} COLLATE "
                                    "NOCASE AND sql LIKE '%conflict%'",
                                    literal(table.table)));
    return found.empty() ? "INSERT" : "INSERT OR ABORT";
  }

  // Old values must get the column's new affinity. No trigger should take that for a change of theirs.
  void convert_values(const TableName& table, const std::string& quoted_column) {
    sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    // SQLite's own text for a double may have fewer digits than it needs.
    run(
        fmt::format("UPDATE {0} SET {1} = CASE WHEN typeof({1}) = 'real' AND CAST(CAST({1} AS TEXT) AS REAL) "
                    "<> +{1} THEN format('%!.17g', {1}) ELSE CAST({1} AS TEXT) END "
                    "WHERE typeof({1}) IN ('integer', 'real')",
                    quote(table), quoted_column));
    sqlite3_db_config(database_.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, nullptr);
  }

  std::string path_;
  NewFile new_file_;
  Database database_;
  std::optional<RowInserter> inserter_;
  uint64_t inserted_ = 0;
  std::set<std::string> unchecked_;  // tables whose foreign keys a replace may have broken
};

}  // namespace

std::unique_ptr<loading::Session> open_session(const std::string& path, const std::stop_token& stop) {
  return std::make_unique<SqliteSession>(path, Database::Access::write, stop);
}

std::unique_ptr<loading::Session> open_session_to_read(const std::string& path, const std::stop_token& stop) {
  return std::make_unique<SqliteSession>(path, Database::Access::read, stop);
}

}  // namespace tablehaul::sqlite
