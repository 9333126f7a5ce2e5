#include "db/postgres/postgres_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "db/postgres/copy_encoder.h"
#include "db/postgres/load_catalog.h"

namespace tablehaul::postgres {
namespace {

using namespace loading;

constexpr Traits kTraits{.product = "PostgreSQL",
                         .quoting = kDoubleQuotes,
                         .longest_name = 63,
                         .counts_name_in_bytes = true,
                         .has_infinity = true};

// libpq reports a refusal only at the end of a COPY, so a very long one would hide it for hours.
constexpr uint64_t kLongestCopy = kGiB;

class PostgresSession final : public Session {
 public:
  PostgresSession(const Settings& settings, const std::stop_token& stop)
      : connection_(settings, stop, ignore_steps) {
    // A policy must not hide rows that a load should replace. A load may wait on its source for any time.
    connection_.run(
        "SET row_security = off; SET idle_in_transaction_session_timeout = 0; SET "
        "default_transaction_isolation = 'read committed'");
  }

  const Traits& traits() const override { return kTraits; }
  void obey(const std::stop_token& stop) override { connection_.obey(stop); }

  ColumnType type_for(const Type& type, const Storage& storage) const override {
    return postgres::type_for(type, storage);
  }

  void encode(const ColumnType& type, const Column& values, Wire& wire, Faults& faults) const override {
    encode_copy_values(type, values, wire, faults);
  }

  std::string row_start(size_t columns) const override {
    return {static_cast<char>(columns >> 8), static_cast<char>(columns)};
  }

  Rows query(const std::string& sql) override { return connection_.query(sql); }
  TargetTable describe(const TableName& name) override { return describe_table(connection_, name); }
  std::string identity() override {
    return value_of("SELECT extract(epoch FROM pg_postmaster_start_time()) || '/' || current_database()");
  }

  std::string bulk_statement(const Bulk& bulk) const override {
    return fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", quote(bulk.table), quote(bulk.columns));
  }

  void begin_bulk(const Bulk& bulk) override {
    connection_.begin_copy(bulk_statement(bulk));
    connection_.send_copy(kCopyHeader);
    bytes_left_ = bulk.is_batched ? UINT64_MAX : kLongestCopy;
  }

  bool send(std::string_view rows) override {
    connection_.send_copy(rows);
    bytes_left_ -= std::min(bytes_left_, rows.size());
    return bytes_left_ > 0;
  }

  uint64_t end_bulk() override {
    connection_.send_copy(kCopyTrailer);
    return count_in(connection_.end_copy());
  }

  TableName temporary(const std::string& name) const override { return {.schema = "pg_temp", .table = name}; }

  void create(const TargetTable& table, Purpose purpose) override {
    const bool is_unlogged = purpose == Purpose::stage && table.name.schema != "pg_temp";
    run(fmt::format("CREATE {}TABLE {}", is_unlogged ? "UNLOGGED " : "", define(table)));
  }

  // Readers go on seeing the old rows.
  void lock(const TargetTable& table) override {
    run(fmt::format("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", quote(table.name)));
  }

  // Not TRUNCATE, which would shut readers out, and show an empty table to those with an earlier snapshot.
  void clear(const TargetTable& table) override {
    const Rows heirs =
        query(fmt::format("SELECT inhrelid::regclass FROM pg_inherits JOIN pg_class ON oid = inhparent "
                          "WHERE inhparent = {}::regclass AND relkind <> 'p'",
                          connection_.literal(quote(table.name))));
    if (!heirs.empty()) {
      throw Error(Cause::conflict,
                  fmt::format("{} inherits from {}, and a replace would empty it too", heirs[0][0],
                              table.name.shown()),
                  "Delete the rows that should go, and use --mode append.");
    }
    // Otherwise they would refuse the DELETE, or follow it and lose their own rows.
    for (const Reference& reference : references_to(connection_, quote(table.name))) {
      if (suspended_.empty())
        run("SET CONSTRAINTS ALL IMMEDIATE");  // no table can be altered while checks wait
      run(reference.drop);
      suspended_.push_back(reference.restore);
    }
    run("DELETE FROM " + quote(table.name));
  }

  uint64_t insert(const TargetTable& table, const std::vector<TargetColumn>& columns,
                  const std::string& select) override {
    const bool has_identity = std::ranges::any_of(columns, &TargetColumn::is_identity);
    return Session::insert(table, columns, (has_identity ? "OVERRIDING SYSTEM VALUE " : "") + select);
  }

  void advance_identity(const TargetTable& table, const TargetColumn& column) override {
    if (!is_integer(column.type.type.kind) || !table.exists) return;
    const Rows found =
        query(fmt::format("SELECT seqrelid, seqstart FROM pg_sequence WHERE seqrelid = "
                          "pg_get_serial_sequence({}, {})::regclass AND seqincrement > 0 "
                          "AND CASE WHEN seqrelid IS NOT NULL THEN has_sequence_privilege(seqrelid, "
                          "'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT, USAGE') END",
                          connection_.literal(quote(table.name)), connection_.literal(column.name)));
    if (found.empty()) return;
    run(
        fmt::format("SELECT setval({0}, max({1})) FROM {2} HAVING max({1}) > "
                    "coalesce(pg_sequence_last_value({0}), {3} - 1)",
                    found[0][0], quote(column.name), quote(table.name), found[0][1]));
  }

  void begin(Mode /*mode*/) override { run("BEGIN"); }

  void check_references() override {
    for (const std::string& restore : std::exchange(suspended_, {})) run(restore);
  }

  std::string leave_receipt(const std::string& /*run*/, const std::string& /*schema*/) override {
    return value_of("SELECT txid_current()");
  }

  std::optional<bool> has_committed(const std::string& /*run*/, const std::string& receipt) override {
    const std::string status = value_of(fmt::format("SELECT txid_status({})", receipt));
    if (status == "committed" || status == "aborted") return status == "committed";
    // The server may not know yet that the old connection is gone. If that never got the COMMIT, end it.
    query(
        fmt::format("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid::text = ({} % "
                    "4294967296)::text "
                    "AND usename = session_user AND state = 'idle in transaction'",
                    receipt));
    return std::nullopt;
  }

  bool try_claim(const std::string& run_id) override {
    return value_of(fmt::format("SELECT pg_try_advisory_lock(('x' || {})::bit(64)::bigint)",
                                connection_.literal(run_id))) == "t";
  }

  std::vector<TableName> own_tables() override {
    std::vector<TableName> tables;
    for (const auto& row :
         query("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
               "WHERE relname ~ '^_tablehaul_' AND relkind = 'r' AND relpersistence <> 't'"))
      tables.push_back({.schema = row[0], .table = row[1]});
    return tables;
  }

 private:
  static uint64_t count_in(const Result& result) {
    return parse_unsigned(PQcmdTuples(result.get())).value_or(0);
  }

  uint64_t execute(const std::string& sql) override { return count_in(connection_.run(sql)); }
  std::string value_of(const std::string& sql) { return query(sql).at(0).at(0); }

  Connection connection_;
  uint64_t bytes_left_ = 0;
  std::vector<std::string> suspended_;
};

}  // namespace

std::unique_ptr<loading::Session> open_session(const Settings& settings, const std::stop_token& stop) {
  return std::make_unique<PostgresSession>(settings, stop);
}

}  // namespace tablehaul::postgres
