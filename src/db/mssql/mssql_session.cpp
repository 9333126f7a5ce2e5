#include "db/mssql/mssql_session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/mssql/load_catalog.h"
#include "db/mssql/sql_types.h"
#include "db/mssql/tds/bulk_encoder.h"

namespace tablehaul::mssql {
namespace {

using namespace loading;

class MssqlSession final : public Session {
 public:
  MssqlSession(const Settings& settings, const std::stop_token& stop)
      : settings_(settings), stop_(stop), connection_(settings, stop), catalog_(connection_) {
    traits_.ignores_case = catalog_.ignores_case();
    traits_.mixes_nulls_and_defaults = !catalog_.is_babelfish();
    // Any error must end the transaction, and counts must come whatever the server's default.
    connection_.run("SET XACT_ABORT ON; SET NOCOUNT OFF; SET ARITHABORT ON");
  }

  const Traits& traits() const override { return traits_; }
  void obey(const std::stop_token& stop) override { connection_.obey(stop_ = stop); }

  ColumnType type_for(const Type& type, const Storage& storage) const override {
    Storage chosen = storage;
    if (chosen.collation.wire.empty()) chosen.collation = catalog_.default_collation();
    return mssql::type_for(type, chosen);
  }

  void encode(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) const override {
    tds::encode_bulk_values(type, values, wire, faults);
  }

  std::string row_start(size_t /*columns*/) const override { return {static_cast<char>(tds::Token::row)}; }

  Rows query(const std::string& sql) override { return connection_.query(sql); }
  TargetTable describe(const TableName& name) override { return catalog_.describe(name); }
  std::string identity() override { return catalog_.identity(); }

  std::string bulk_statement(const Bulk& bulk) const override {
    std::vector<std::string> columns;
    for (const TargetColumn& column : bulk.columns) {
      const std::string& collation = column.type.storage.collation.name;
      const bool is_collated = column.type.type.kind == Kind::string && !collation.empty();
      columns.push_back(fmt::format("{} {}{}", quote(column.name), tds::bulk_declaration(column.type),
                                    is_collated ? " COLLATE " + collation : ""));
    }
    // Rows that want a default come in a statement that omits the column. Babelfish would give that NULL
    // under KEEP_NULLS, so the hint is left out where it has nothing else to do.
    std::vector<std::string> hints;
    if (!bulk.omits_defaults || std::ranges::any_of(bulk.columns, &TargetColumn::may_be_null_or_default))
      hints.emplace_back("KEEP_NULLS");
    if (bulk.hints.checks_constraints) hints.emplace_back("CHECK_CONSTRAINTS");
    if (bulk.hints.fires_triggers) hints.emplace_back("FIRE_TRIGGERS");
    if (bulk.hints.locks_table == true) hints.emplace_back("TABLOCK");
    std::vector<std::string> order;
    for (const auto& [name, descends] : bulk.hints.order)
      order.push_back(quote(name) + (descends ? " DESC" : " ASC"));
    if (!order.empty()) hints.push_back(fmt::format("ORDER({})", fmt::join(order, ", ")));
    return fmt::format("INSERT BULK {} ({}){}", quote(bulk.table), fmt::join(columns, ", "),
                       hints.empty() ? "" : fmt::format(" WITH ({})", fmt::join(hints, ", ")));
  }

  void begin_bulk(const Bulk& bulk) override {
    connection_.run(bulk_statement(bulk));
    connection_.begin_bulk();
    connection_.send_bulk(tds::encode_bulk_start(bulk.columns, quote(bulk.table)));
  }

  bool send(std::string_view rows) override { return connection_.send_bulk(rows); }
  uint64_t end_bulk() override { return connection_.end_bulk(tds::encode_bulk_end()).value_or(0); }

  TableName temporary(const std::string& name) const override { return {.schema = "", .table = "#" + name}; }

  void create_external(const TargetTable& table, const ExternalPlace& place,
                       const std::string& select) override {
    const std::string with =
        fmt::format("WITH (LOCATION = {}, DATA_SOURCE = {}, FILE_FORMAT = {})", literal(place.location),
                    quote(place.data_source), quote(place.file_format));
    if (catalog_.exports_by_select()) {
      run(fmt::format("CREATE EXTERNAL TABLE {} {} AS {}", quote(table.name), with, select));
      return;
    }
    run(fmt::format("CREATE EXTERNAL TABLE {} {}", define(table), with));
    try {
      Session::insert(table, table.columns, select);
    } catch (const Error& failure) {
      if (is_refusal(failure)) run("DROP EXTERNAL TABLE " + quote(table.name));
      throw;
    }
  }

  void rename(const TableName& from, const TableName& to) override {
    run(fmt::format("EXEC sp_rename {}, {}, 'OBJECT'", literal(quote(from)), literal(to.table)));
  }

  void lock(const TargetTable& table) override {
    if (is_dry() || take_lock(fold_case(table.name.shown()), "Transaction", -1)) return;
    throw Error(Cause::conflict, fmt::format("another load holds {}", table.name.shown()), "Run it again.",
                Error::Retry::may_help);
  }

  void clear(const TargetTable& table) override {
    // Otherwise they would refuse the DELETE, or follow it and lose their own rows.
    for (const LoadCatalog::Reference& reference : catalog_.references_to(table.name)) {
      run(fmt::format("ALTER TABLE {} NOCHECK CONSTRAINT {}", quote(reference.table),
                      quote(reference.constraint)));
      suspended_.push_back(reference);
    }
    run((catalog_.can_truncate(table.name) ? "TRUNCATE TABLE " : "DELETE FROM ") + quote(table.name));
  }

  uint64_t insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                  const std::string& select) override {
    const bool has_identity = std::ranges::any_of(columns, &TargetColumn::is_identity);
    if (has_identity) run(fmt::format("SET IDENTITY_INSERT {} ON", quote(table.name)));
    const uint64_t rows = Session::insert(table, columns, select);
    if (has_identity) run(fmt::format("SET IDENTITY_INSERT {} OFF", quote(table.name)));
    return rows;
  }

  // SQL Server does this itself.
  void advance_identity(const TargetTable& table, const TargetColumn& column) override {
    if (!catalog_.is_babelfish() || !column.is_identity) return;
    const std::string name = enclose(quote(table.name), '\'', '\'');
    run(fmt::format("DBCC CHECKIDENT ({}) WITH NO_INFOMSGS", name));
    // That leaves alone one which has never given a value.
    const auto next = probe(fmt::format(
        "SELECT MAX({0}) + 1 FROM {1} HAVING MAX({0}) > IDENT_CURRENT({2}) OR MAX({0}) = IDENT_SEED({2})",
        quote(column.name), quote(table.name), name));
    if (next && parse_unsigned(next->front()))
      run(fmt::format("DBCC CHECKIDENT ({}, RESEED, {}) WITH NO_INFOMSGS", name, next->front()));
  }

  std::string first_row_of(const std::string& select) const override {
    return "SELECT TOP 1" + select.substr(std::string_view("SELECT").size());
  }

  void begin(Mode /*mode*/) override { run("BEGIN TRANSACTION"); }

  void check_references() override {
    for (const LoadCatalog::Reference& reference : std::exchange(suspended_, {})) {
      run(fmt::format("ALTER TABLE {} WITH {} CHECK CONSTRAINT {}", quote(reference.table),
                      reference.is_trusted ? "CHECK" : "NOCHECK", quote(reference.constraint)));
    }
  }

  // SQL Server keeps no record of a transaction's outcome, so the transaction puts a row in a table of ours.
  // Another connection creates that table, so that a login that may not do so does not lose its load.
  std::string leave_receipt(const std::string& run_id, const std::string& schema) override {
    std::string table =
        quote(TableName{.schema = schema, .table = fmt::format("{}{}_commit", kOwnPrefix, run_id)});
    if (!try_claim(run_id)) return {};
    try {
      Connection witness(settings_, stop_);
      const std::string create = fmt::format("CREATE TABLE {} (committed bit)", table);
      if (witness.query_column(
              fmt::format("SET LOCK_TIMEOUT 5000; {}; SELECT HAS_PERMS_BY_NAME({}, 'OBJECT', 'INSERT')",
                          create, literal(table))) != std::vector<std::string>{"1"})
        return {};
    } catch (const Error& failure) {
      if (failure.cause() == Cause::interrupted) throw;
      return {};
    }
    run(fmt::format("INSERT INTO {} VALUES (1)", table));
    return table;
  }

  void commit() override { run("COMMIT TRANSACTION"); }

  std::optional<bool> has_committed(const std::string& run_id, const std::string& receipt) override {
    if (!try_claim(run_id)) return std::nullopt;  // the old session is still there
    return !query("SELECT committed FROM " + receipt).empty();
  }

  bool try_claim(const std::string& run_id) override {
    if (!catalog_.is_babelfish()) return take_lock(run_id, "Session", 0);
    // Its server crashes once a session has failed to get a few application locks.
    const auto number = load<int64_t>(parse_hex(run_id).value_or(std::string(sizeof(int64_t), '\0')).data());
    return connection_.query_column(fmt::format("SELECT pg_try_advisory_lock(CAST('{}' AS bigint))",
                                                number)) == std::vector<std::string>{"1"};
  }

  std::vector<TableName> own_tables() override {
    std::vector<TableName> tables;
    // Without NOLOCK, it would wait for every table that another load is creating.
    for (const auto& row : query("SELECT SCHEMA_NAME(schema_id), name FROM sys.tables WITH (NOLOCK) WHERE "
                                 "name LIKE '_tablehaul_%'"))
      tables.push_back({.schema = row.front(), .table = row.back()});
    return tables;
  }

 private:
  uint64_t execute(const std::string& sql) override { return connection_.run(sql).value_or(0); }

  // SQL Server resets what is not said again. Babelfish keeps NOT NULL, and refuses to hear of it.
  std::string widening(const TableName& table, const TargetColumn& column) const override {
    const bool is_babelfish = catalog_.is_babelfish();
    return fmt::format("ALTER COLUMN {} {}{}{}", quote(column.name), column.type.declaration,
                       collate(is_babelfish ? TableName() : table, column.type),
                       column.nullable || is_babelfish ? "" : " NOT NULL");
  }

  std::string collate(const TableName& table, const ColumnType& type) const override {
    // A temporary table would otherwise have the collation of tempdb.
    const bool is_default = type.storage.collation.wire == catalog_.default_collation().wire;
    return type.type.kind != Kind::string || (is_default && !table.table.starts_with('#'))
               ? ""
               : Session::collate(table, type);
  }

  bool take_lock(const std::string& name, std::string_view owner, int milliseconds) {
    const std::vector<std::string> answer = connection_.query_column(
        fmt::format("DECLARE @result int; EXEC @result = sp_getapplock @Resource = {}, @LockMode = "
                    "'Exclusive', @LockOwner = '{}', @LockTimeout = {}; SELECT @result",
                    literal(fmt::format("{}{}", kOwnPrefix, name)), owner, milliseconds));
    return answer.size() == 1 && !answer.front().starts_with('-');
  }

  Settings settings_;
  std::stop_token stop_;
  Traits traits_{
      .product = "SQL Server", .quoting = kBrackets, .longest_name = 128, .prefers_sized_strings = true};
  Connection connection_;
  LoadCatalog catalog_;
  std::vector<LoadCatalog::Reference> suspended_;
};

}  // namespace

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop) {
  return std::make_unique<MssqlSession>(settings, stop);
}

}  // namespace tablehaul::mssql
