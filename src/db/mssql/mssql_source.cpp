#include "db/mssql/mssql_source.h"

#include <fmt/format.h>

#include "base/text.h"
#include "db/mssql/connection.h"
#include "db/mssql/tds/value_decoder.h"
#include "db/row_reader.h"

namespace tablehaul::mssql {
namespace {

class ResultRows final : public RowReader {
 public:
  ResultRows(std::unique_ptr<Connection> connection, const std::string& statement)
      : connection_(std::move(connection)), result_(connection_->execute(statement)) {
    Schema schema;
    for (const tds::ColumnInfo& column : result_->columns()) schema.push_back(column.field);
    set_schema(std::move(schema));
  }

  void fetch(RawRows& rows, size_t target) override {
    result_->fetch(rows, target);
    if (rows.rows == 0 && result_->has_uncounted_rows() && counts_despite_nocount()) {
      throw Error(Cause::server, "the SELECT failed after some of its rows, and a CATCH block hid the error",
                  "Make that block THROW, to see the error.");
    }
  }

  ColumnDecoder make_decoder(size_t column) const override {
    return tds::make_value_decoder(result_->columns()[column]);
  }

 private:
  // The protocol does not promise that a server fills in a count that it marks as not valid.
  bool counts_despite_nocount() {
    const std::unique_ptr<tds::ResultReader> reply = connection_->execute("SET NOCOUNT ON; SELECT 1");
    for (RawRows row; reply->fetch(row, SIZE_MAX), row.rows > 0;) row.clear();
    return !reply->has_uncounted_rows();
  }

  std::unique_ptr<Connection> connection_;
  std::unique_ptr<tds::ResultReader> result_;
};

// What the catalog says of a table. A login may be denied it, and Synapse lacks parts of it, so a refusal
// counts as no answer: the SELECT itself reports what matters.
class TableFacts {
 public:
  TableFacts(Connection& connection, const std::vector<std::string>& table)
      : connection_(connection), object_(fmt::format("OBJECT_ID({})", literal(kBrackets.names(table, ".")))) {
    if (table.size() == 3) {
      database_name_ = literal(table[0]);
      views_ = kBrackets.name(table[0]) + ".sys";
    }
  }

  // snapshot, or read-committed with or without row versions.
  std::string best_consistency() {
    const std::vector<std::string> answer =
        ask(fmt::format("SELECT CASE WHEN snapshot_isolation_state = 1 THEN 'snapshot' WHEN "
                        "is_read_committed_snapshot_on = 1 "
                        "THEN 'read-committed-snapshot' END FROM sys.databases WHERE name = {}",
                        database_name_));
    const bool is_known =
        answer.size() == 1 && (answer[0] == "snapshot" || answer[0] == "read-committed-snapshot");
    return is_known ? answer[0] : "read-committed";
  }

  bool lacks_table() {
    return ask(fmt::format("SELECT 'missing' FROM sys.databases WHERE name = DB_NAME() AND {} IS NULL",
                           object_)) == std::vector<std::string>{"missing"};
  }

  std::optional<uint64_t> estimated_rows() {
    const std::vector<std::string> answer = ask(fmt::format(
        "SELECT SUM(rows) FROM {}.partitions WHERE object_id = {} AND index_id IN (0, 1)", views_, object_));
    return answer.size() == 1 ? parse_unsigned(answer[0]) : std::nullopt;
  }

  // The HIDDEN period columns of a temporal table, which SELECT * leaves out.
  std::vector<std::string> hidden_columns() {
    return ask(
        fmt::format("SELECT name FROM {}.columns WHERE object_id = {} AND is_hidden = 1 AND "
                    "generated_always_type <> 0 ORDER BY column_id",
                    views_, object_));
  }

 private:
  std::vector<std::string> ask(const std::string& sql) {
    try {
      return connection_.query_column(sql);
    } catch (const Error& failure) {
      if (!is_refusal(failure)) throw;
      return {};
    }
  }

  Connection& connection_;
  std::string object_;
  std::string database_name_ = "DB_NAME()";
  std::string views_ = "sys";
};

class MssqlSource final : public Source {
 public:
  MssqlSource(Settings settings, Selection selection, StepReport report)
      : settings_(std::move(settings)),
        selection_(std::move(selection)),
        report_(std::move(report)),
        isolation_(selection_.isolation) {}

  std::string describe() const override { return settings_.describe(); }

  Plan plan(const std::stop_token& stop) override {
    Plan plan{.units = {{.index = 0, .statement = selection_.query}},
              .consistency = std::string(isolation_ ? name_of(*isolation_) : "as-queried"),
              .estimated_rows = std::nullopt};
    if (selection_.table.empty()) return plan;

    idle_ = std::make_unique<Connection>(settings_, stop, report_);
    TableFacts catalog(*idle_, selection_.table);
    if (!isolation_) {
      plan.consistency = catalog.best_consistency();
      isolation_ = plan.consistency == "snapshot" ? Isolation::snapshot : Isolation::read_committed;
    }
    // Linked servers and temporary tables have no OBJECT_ID here.
    if (selection_.table.size() < 4 && !selection_.table.back().starts_with('#') && catalog.lacks_table()) {
      throw Error(Cause::missing,
                  fmt::format("the table {} does not exist, or this login may not see it",
                              kBrackets.names(selection_.table, ".")),
                  "Check the name, its schema and the database.");
    }
    if (selection_.where.empty()) plan.estimated_rows = catalog.estimated_rows();
    const std::vector<std::string> hidden =
        selection_.columns.empty() ? catalog.hidden_columns() : std::vector<std::string>();
    plan.units[0].statement =
        select_statement(selection_, kBrackets, hidden.empty() ? "" : "*, " + kBrackets.names(hidden, ", "));
    return plan;
  }

  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    std::unique_ptr<Connection> connection =
        idle_ ? std::move(idle_) : std::make_unique<Connection>(settings_, stop, report_);
    connection->obey(stop);
    // Read committed is every new session's own level, and the one that all servers accept.
    if (isolation_ && (selection_.isolation || isolation_ != Isolation::read_committed)) {
      connection->query_column("SET TRANSACTION ISOLATION LEVEL " + sql_of(*isolation_));
    }
    return std::make_unique<ResultRows>(std::move(connection), unit.statement);
  }

 private:
  Settings settings_;
  Selection selection_;
  StepReport report_;
  std::optional<Isolation> isolation_;
  std::unique_ptr<Connection> idle_;  // from planning, for the first unit to use
};

}  // namespace

std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report) {
  return std::make_unique<MssqlSource>(std::move(settings), std::move(selection), std::move(report));
}

}  // namespace tablehaul::mssql
