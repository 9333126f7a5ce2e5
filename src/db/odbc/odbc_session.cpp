#include "db/odbc/odbc_session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/odbc/load_catalog.h"
#include "db/odbc/parameters.h"
#include "db/odbc/types.h"

namespace tablehaul::odbc {
namespace {

using namespace loading;

class OdbcSession final : public Session {
 public:
  OdbcSession(const Settings& settings, const std::stop_token& stop)
      : connection_(settings, stop, ignore_steps),
        product_(connection_.product()),
        undoes_definitions_(connection_.number_info<SQLUSMALLINT>(SQL_TXN_CAPABLE) == SQL_TC_ALL),
        traits_{.product = "ODBC",
                .quoting = connection_.quoting(),
                .counts_name_in_bytes = true,
                .ignores_case =
                    connection_.number_info<SQLUSMALLINT>(SQL_QUOTED_IDENTIFIER_CASE) != SQL_IC_SENSITIVE,
                .prefers_sized_strings = product_.long_text != "text",
                .has_one_writer = true,
                .adds_key_last = undoes_definitions_} {
    if (const auto longest = connection_.number_info<SQLUSMALLINT>(SQL_MAX_IDENTIFIER_LEN); longest > 0)
      traits_.longest_name = longest;
  }

  // Where a rollback would not remove the tables that this load has made.
  ~OdbcSession() override {
    inserter_.reset();
    connection_.obey({});
    SQLEndTran(SQL_HANDLE_DBC, connection_.handle(), SQL_ROLLBACK);
    for (const std::string& table : made_) {
      try {
        Statement(connection_).execute("DROP TABLE " + table);
        connection_.commit();
      } catch (...) {  // NOLINT(bugprone-empty-catch): it is empty, and the run is already failing
      }
    }
  }

  const Traits& traits() const override { return traits_; }
  void obey(const std::stop_token& stop) override { connection_.obey(stop); }

  ColumnType type_for(const Type& type, const Storage& /*storage*/) const override {
    return odbc::type_for(product_, type);
  }
  void encode(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) const override {
    encode_values(product_, type, values, wire, faults);
  }
  std::string row_start(size_t /*columns*/) const override { return {}; }

  Rows query(const std::string& sql) override {
    const Statement statement(connection_);
    statement.execute(sql);
    return statement.rows();
  }

  TargetTable describe(const TableName& name) override {
    return describe_table(connection_, name, quote(name));
  }
  std::string identity() override {
    return connection_.text_info(SQL_SERVER_NAME) + "/" + connection_.text_info(SQL_DATABASE_NAME);
  }

  std::string bulk_statement(const Bulk& bulk) const override {
    return fmt::format("INSERT INTO {} ({}) {}VALUES ({})", quote(bulk.table), quote(bulk.columns),
                       override_for(bulk.columns), fmt::join(std::string(bulk.columns.size(), '?'), ", "));
  }

  void begin_bulk(const Bulk& bulk) override {
    bulk_ = bulk;
    allow_identity(bulk.table, bulk.columns, "ON");
    inserter_ = std::make_unique<Inserter>(connection_, bulk_statement(bulk), bulk.columns);
  }

  bool send(std::string_view rows) override {
    has_changed_rows_ |= !bulk_.table.table.starts_with(kOwnPrefix);
    inserted_ += inserter_->insert(rows);
    return true;
  }

  uint64_t end_bulk() override {
    inserter_.reset();
    allow_identity(bulk_.table, bulk_.columns, "OFF");
    return std::exchange(inserted_, 0);
  }

  TableName temporary(const std::string& name) const override {
    return {.schema = std::string(product_.temporary_schema),
            .table = std::string(product_.temporary_mark) + name};
  }

  void create(const TargetTable& table, Purpose purpose) override {
    check_definition("create", table.name);
    Session::create(table, purpose);
    if (!undoes_definitions_ && !is_dry()) made_.push_back(quote(table.name));
  }

  void alter(const TargetTable& from, const TargetTable& to) override {
    check_definition("change", to.name);
    Session::alter(from, to);
  }

  void lock(const TargetTable& table) override {
    if (!product_.lock.empty()) run(fmt::format(fmt::runtime(product_.lock), quote(table.name)));
  }

  void clear(const TargetTable& table) override {
    if (const std::optional<std::string> follower = find_follower(connection_, table.name)) {
      throw Error(
          Cause::conflict,
          fmt::format("a foreign key of {} would pass the DELETE of a replace on to its own rows", *follower),
          "Use --mode upsert.");
    }
    has_changed_rows_ = true;
    run("DELETE FROM " + quote(table.name));
  }

  uint64_t insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                  const std::string& select) override {
    has_changed_rows_ = true;
    allow_identity(table.name, columns, "ON");
    const uint64_t rows = Session::insert(table, columns, override_for(columns) + select);
    allow_identity(table.name, columns, "OFF");
    return rows;
  }

  void advance_identity(const TargetTable& table, const TargetColumn& column) override {
    if (!column.is_identity || product_.identity_advance.empty()) return;
    run(fmt::format(fmt::runtime(product_.identity_advance), quote(table.name), quote(column.name),
                    enclose(quote(table.name), '\'', '\''), enclose(column.name, '\'', '\'')));
  }

  std::string first_row_of(const std::string& select) const override {
    if (product_.first_row == Product::FirstRow::top)
      return "SELECT TOP 1" + select.substr(std::string_view("SELECT").size());
    return select +
           (product_.first_row == Product::FirstRow::limit ? " LIMIT 1" : " FETCH FIRST 1 ROWS ONLY");
  }

  void begin(Mode /*mode*/) override { is_dry() ? void(run("BEGIN")) : connection_.begin(); }
  void check_references() override {}

  void commit() override {
    if (is_dry()) return Session::commit();
    const std::vector<std::string> made = std::exchange(made_, stages_);
    try {
      connection_.commit();
    } catch (const Error& failure) {
      if (failure.cause() == Cause::tcp) {
        throw Error(Cause::server,
                    fmt::format("the commit may or may not have gone through, and ODBC cannot tell us: {}",
                                failure.what()),
                    "The table has all of the new rows or none. Look at it before you append again.");
      }
      made_ = made;
      throw;
    }
  }

 private:
  uint64_t execute(const std::string& sql) override {
    // Where a stage's DROP would commit, that has to wait.
    if (!undoes_definitions_ && sql.starts_with("DROP TABLE ")) {
      stages_.push_back(sql.substr(std::string_view("DROP TABLE ").size()));
      return 0;
    }
    const Statement statement(connection_);
    statement.execute(sql);
    return statement.changed_rows();
  }

  std::string widening(const TableName& /*table*/, const TargetColumn& column) const override {
    return fmt::format(fmt::runtime(product_.widening), quote(column.name), column.type.declaration,
                       column.nullable ? "" : " NOT NULL");
  }

  void check_definition(std::string_view verb, const TableName& table) const {
    if (undoes_definitions_ || !has_changed_rows_) return;
    throw Error(
        Cause::conflict,
        fmt::format(
            "the load has to {} {} on its way, and in this database that would commit the rows so far", verb,
            table.shown()),
        "Make the table as it needs to be first, or give its types with --schema.");
  }

  std::string override_for(const std::vector<TargetColumn>& columns) const {
    return std::string(std::ranges::any_of(columns, &TargetColumn::is_identity) ? product_.identity_override
                                                                                : "");
  }

  void allow_identity(const TableName& table, const std::vector<TargetColumn>& columns, const char* state) {
    if (!product_.identity_insert.empty() && std::ranges::any_of(columns, &TargetColumn::is_identity))
      run(fmt::format(fmt::runtime(product_.identity_insert), quote(table)) + state);
  }

  Connection connection_;
  const Product& product_;
  bool undoes_definitions_;  // a rollback does
  Traits traits_;
  Bulk bulk_;
  std::unique_ptr<Inserter> inserter_;
  uint64_t inserted_ = 0;
  bool has_changed_rows_ = false;
  std::vector<std::string> made_;    // to drop at the end
  std::vector<std::string> stages_;  // among them, even after a commit
};

}  // namespace

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop) {
  return std::make_unique<OdbcSession>(settings, stop);
}

}  // namespace tablehaul::odbc
