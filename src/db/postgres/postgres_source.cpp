#include "db/postgres/postgres_source.h"

#include <fmt/format.h>

#include <bit>

#include "base/text.h"
#include "db/postgres/connection.h"
#include "db/postgres/copy_encoder.h"
#include "db/postgres/types.h"

namespace tablehaul::postgres {
namespace {

Schema schema_of(const std::vector<ColumnInfo>& columns) {
  Schema schema;
  for (const ColumnInfo& column : columns) schema.push_back(column.field);
  return schema;
}

Error malformed_copy() {
  return {Cause::protocol, "the server's COPY data is malformed", "Try the same read as a --query."};
}

class CopyRows final : public RowReader {
 public:
  CopyRows(std::unique_ptr<Connection> connection, const std::string& statement,
           std::vector<ColumnInfo> columns)
      : connection_(std::move(connection)), columns_(std::move(columns)) {
    set_schema(schema_of(columns_));
    connection_->send(statement);
    if (PQresultStatus(connection_->next_result().get()) != PGRES_COPY_OUT) throw malformed_copy();
  }

  void fetch(RawRows& rows, size_t target) override {
    while (!is_finished_ && rows.footprint() < target) {
      char* received = nullptr;
      const int size = PQgetCopyData(connection_->handle(), &received, /*async=*/1);
      const Handle<char, PQfreemem> owned(received);
      if (size > 0) {
        add_message(rows, {received, static_cast<size_t>(size)});
      } else if (size == 0) {
        connection_->receive();
      } else if (size == -1) {
        finish();
      } else {
        connection_->fail();
      }
    }
  }

  ColumnDecoder make_decoder(size_t column) const override { return make_binary_decoder(columns_[column]); }

 private:
  // The server sends each row as one message: a count of fields, then each one's length and bytes.
  void add_message(RawRows& rows, std::string_view message) {
    if (row_count_ == 0 && message.starts_with(kCopyHeader)) message.remove_prefix(kCopyHeader.size());
    if (message.empty() || message == kCopyTrailer) return;
    size_t position = rows.add_value(message).offset;
    const char* bytes = rows.bytes.data();
    const size_t end = rows.bytes.size();
    if (std::byteswap(load<uint16_t>(bytes + position)) != columns_.size()) throw malformed_copy();
    position += sizeof(uint16_t);
    for (Cell& cell : std::span(rows.add_row(columns_.size()), columns_.size())) {
      if (position + sizeof(uint32_t) > end) throw malformed_copy();
      cell.size = std::byteswap(load<uint32_t>(bytes + position));  // -1 is NULL here too
      position += sizeof(uint32_t);
      cell.offset = static_cast<uint32_t>(position);
      if (cell.size != Cell::kNull) position += cell.size;
    }
    if (position != end) throw malformed_copy();
    ++row_count_;
  }

  void finish() {
    const Result result = connection_->next_result();
    if (!result || parse_unsigned(PQcmdTuples(result.get())) != row_count_) throw malformed_copy();
    if (connection_->next_result()) throw second_result_set();
    is_finished_ = true;
  }

  std::unique_ptr<Connection> connection_;
  std::vector<ColumnInfo> columns_;
  uint64_t row_count_ = 0;
  bool is_finished_ = false;
};

class QueryRows final : public RowReader {
 public:
  QueryRows(std::unique_ptr<Connection> connection, const std::string& query)
      : connection_(std::move(connection)) {
    connection_->send(query);
    // libpq holds this many rows at once, whatever their size.
    PQsetChunkedRowsMode(connection_->handle(), 16);
    result_ = next_with_rows();
    if (!result_) throw no_result_set();
    columns_ = columns_of(result_.get());
    for (ColumnInfo& column : columns_) {
      if (!column.cast.empty()) column.field.type = {};  // money comes with its currency sign
    }
    set_schema(schema_of(columns_));
  }

  void fetch(RawRows& rows, size_t target) override {
    while (result_ && rows.footprint() < target) {
      const PGresult* result = result_.get();
      if (next_row_ == PQntuples(result)) {
        const bool was_last = PQresultStatus(result) == PGRES_TUPLES_OK;
        result_ = next_with_rows();
        next_row_ = 0;
        if (was_last && result_) throw second_result_set();
        continue;
      }
      for (int column = 0; Cell& cell : std::span(rows.add_row(columns_.size()), columns_.size())) {
        const auto size = static_cast<size_t>(PQgetlength(result, next_row_, column));
        const bool is_null = size == 0 && PQgetisnull(result, next_row_, column) != 0;
        cell = is_null ? kNullCell : rows.add_value({PQgetvalue(result, next_row_, column), size});
        ++column;
      }
      ++next_row_;
    }
  }

  ColumnDecoder make_decoder(size_t column) const override { return make_text_decoder(columns_[column]); }

 private:
  Result next_with_rows() {
    while (Result result = connection_->next_result()) {
      const ExecStatusType status = PQresultStatus(result.get());
      if (status == PGRES_TUPLES_CHUNK || status == PGRES_TUPLES_OK) return result;
      if (status != PGRES_COMMAND_OK && status != PGRES_EMPTY_QUERY) throw no_result_set();
    }
    return nullptr;
  }

  std::unique_ptr<Connection> connection_;
  std::vector<ColumnInfo> columns_;
  Result result_;
  int next_row_ = 0;
};

class PostgresSource final : public Source {
 public:
  PostgresSource(Settings settings, Selection selection, StepReport report)
      : settings_(std::move(settings)), selection_(std::move(selection)), report_(std::move(report)) {}

  std::string describe() const override { return settings_.describe(); }

  Plan plan(const std::stop_token& stop) override {
    // Every statement sees one snapshot, at every isolation level.
    Plan plan{.units = {{.index = 0, .statement = selection_.query}},
              .consistency = "snapshot",
              .estimated_rows = std::nullopt};
    if (selection_.table.empty()) return plan;

    idle_ = connect(stop);
    // The transaction holds the lock that the description takes, so the columns cannot change before the
    // COPY.
    // An ALTER that waits for the snapshot's holder would keep a range, and so the holder, waiting for ever.
    // As for pg_dump, a policy that would hide rows is an error.
    idle_->run((selection_.snapshot.empty()
                    ? "BEGIN READ ONLY"
                    : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
                          idle_->literal(selection_.snapshot) + "; SET LOCAL lock_timeout = '5s'") +
               "; SET LOCAL row_security = off");
    columns_ = columns_of(idle_->describe(select_statement(selection_, kDoubleQuotes)).get());
    std::string list;
    for (const ColumnInfo& column : columns_) {
      list += fmt::format("{}{}{}{}", list.empty() ? "" : ", ", kDoubleQuotes.name(column.field.name),
                          column.cast.empty() ? "" : "::", column.cast);
    }
    plan.units[0].statement =
        fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select_statement(selection_, kDoubleQuotes, list));
    if (selection_.where.empty())
      plan.estimated_rows = parse_unsigned(describe_table(*idle_, "reltuples::bigint"));
    return plan;
  }

  std::optional<uint64_t> count_rows(const std::stop_token& /*stop*/) override {
    // A table has no estimate until it is analysed. A condition or a view could be as slow to count as to
    // read.
    if (!idle_ || !selection_.where.empty() || describe_table(*idle_, "relkind") != "r") return std::nullopt;
    return parse_unsigned(idle_->query(select_statement(selection_, kDoubleQuotes, "count(*)")).at(0).at(0));
  }

  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    std::unique_ptr<Connection> connection = idle_ ? std::move(idle_) : connect(stop);
    connection->obey(stop);
    if (selection_.table.empty()) return std::make_unique<QueryRows>(std::move(connection), unit.statement);
    return std::make_unique<CopyRows>(std::move(connection), unit.statement, columns_);
  }

 private:
  std::unique_ptr<Connection> connect(const std::stop_token& stop) const {
    auto connection = std::make_unique<Connection>(settings_, stop, report_);
    if (const auto level = selection_.isolation) {
      connection->run("SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL " +
                      sql_of(level == Isolation::snapshot ? Isolation::repeatable_read : *level));
    }
    return connection;
  }

  std::string describe_table(Connection& connection, std::string_view property) const {
    const auto rows =
        connection.query(fmt::format("SELECT {} FROM pg_class WHERE oid = {}::regclass", property,
                                     connection.literal(kDoubleQuotes.names(selection_.table, "."))));
    return rows.empty() ? "" : rows[0][0];
  }

  Settings settings_;
  Selection selection_;
  StepReport report_;
  std::vector<ColumnInfo> columns_;
  std::unique_ptr<Connection> idle_;  // from planning, for the first unit to use
};

}  // namespace

std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report) {
  return std::make_unique<PostgresSource>(std::move(settings), std::move(selection), std::move(report));
}

}  // namespace tablehaul::postgres
