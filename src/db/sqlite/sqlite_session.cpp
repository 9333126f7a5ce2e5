#include "db/sqlite/sqlite_session.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/system.h"
#include "db/sqlite/column_types.h"
#include "db/sqlite/key_spelling.h"
#include "db/sqlite/row_inserter.h"
#include "db/sqlite/schema_editor.h"

namespace tablehaul::sqlite {
namespace {

using namespace loading;

constexpr Traits kTraits{.product = "SQLite",
                         .quoting = kDoubleQuotes,
                         .ignores_case = true,
                         .has_one_writer = true,
                         .adds_key_last = false};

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

  Rows query(const std::string& sql) override {
    editor_.take_effect();
    return database_.query(sql);
  }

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
    if (table.exists &&
        !query(fmt::format(
                   "SELECT 1 FROM sqlite_master WHERE name = {} COLLATE NOCASE AND sql LIKE '%conflict%'",
                   literal(name.table)))
             .empty())
      resolving_conflicts_.insert(name.table);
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
    return fmt::format("INSERT{} INTO {} ({}) VALUES", on_conflict(bulk.table), quote(bulk.table),
                       quote(bulk.columns));
  }

  void begin_bulk(const Bulk& bulk) override {
    editor_.take_effect();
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

  void alter(const TargetTable& from, const TargetTable& to) override {
    if (is_dry()) return Session::alter(from, to);
    editor_.edit(from, to, [&](const TargetColumn& column) { return define(to.name, column); });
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
    return run(fmt::format("INSERT{} INTO {} ({}) {}", on_conflict(table.name), quote(table.name),
                           quote(columns), select));
  }

  std::string update_verb(const TableName& table) const override { return "UPDATE" + on_conflict(table); }

  void align_keys(const TargetTable& table, const TableName& stage,
                  const std::vector<TargetColumn>& key) override {
    if (const auto statement = respelling_of_keys(database_, quote(table.name), quote(stage), key))
      run(*statement);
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
    query(sql);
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
  std::string on_conflict(const TableName& table) const {
    return resolving_conflicts_.contains(table.table) ? " OR ABORT" : "";
  }

  std::string path_;
  NewFile new_file_;
  Database database_;
  SchemaEditor editor_{database_};
  std::optional<RowInserter> inserter_;
  uint64_t inserted_ = 0;
  std::set<std::string> resolving_conflicts_;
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
