#include "db/odbc/odbc_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/quantity.h"
#include "db/odbc/types.h"
#include "db/odbc/value_decoder.h"
#include "db/row_reader.h"

namespace tablehaul::odbc {
namespace {

constexpr size_t kBlockBytes = 2 * kMiB;
// For a column whose values may be of any length. Longer ones are fetched again by themselves.
constexpr size_t kUsualWidth = 2 * kKiB;
constexpr size_t kWidestBound = 64 * kKiB;

// Rows come in blocks, into arrays bound to each column. Where values may be too long for those, and the
// driver cannot go back to one, they come one at a time instead.
class BlockRows final : public RowReader {
 public:
  BlockRows(std::unique_ptr<Connection> connection, const std::string& sql)
      : connection_(std::move(connection)), statement_(*connection_) {
    statement_.execute(sql);
    if (!find_result()) throw no_result_set();
    constexpr SQLUINTEGER kGoesBack = SQL_GD_BLOCK | SQL_GD_BOUND;
    can_go_back_ = (connection_->number_info<SQLUINTEGER>(SQL_GETDATA_EXTENSIONS) & kGoesBack) == kGoesBack;
    Schema schema;
    size_t row_width = 0;
    bool has_long = false;
    for (size_t index = 0; index < statement_.column_count(); ++index) {
      const Type& type = schema.emplace_back(field_at(index)).type;
      Bound& column = columns_.emplace_back(
          transfer_of(schema.back(), statement_.number_of(index, SQL_DESC_CONCISE_TYPE)));
      // A character may take two units.
      const size_t most = column.transfer.size > 0
                              ? column.transfer.size
                              : size_t{type.length} * (type.kind == Kind::binary ? 1 : 4);
      has_long |= most == 0 || most > kWidestBound;
      column.width = (most == 0 || (can_go_back_ && most > kUsualWidth) ? kUsualWidth : most) +
                     terminator_size(column.transfer.c_type);
      row_width += column.width;
    }
    set_schema(std::move(schema));
    if (can_go_back_ || !has_long)
      bind(std::clamp<size_t>(kBlockBytes / std::max<size_t>(row_width, 1), 1, 2'000));
  }

  void fetch(RawRows& rows, size_t target) override {
    while (!has_ended_ && rows.footprint() < target) {
      if (next_row_ == fetched_ && !fetch_block()) return;
      Cell* const cells = rows.add_row(columns_.size());
      for (size_t index = 0; index < columns_.size(); ++index)
        cells[index] = statuses_.empty() ? get(index, rows) : take_bound(index, rows);
      ++next_row_;
    }
  }

  ColumnDecoder make_decoder(size_t column) const override {
    return odbc::make_decoder(schema()[column].type, columns_[column].transfer);
  }

 private:
  struct Bound {
    Transfer transfer;
    size_t width = 0;
    Buffer values;
    std::vector<SQLLEN> sizes;
  };

  // Passes over the counts of statements that select nothing.
  bool find_result() const {
    while (statement_.column_count() == 0) {
      if (!statement_.call(SQLMoreResults)) return false;
    }
    return true;
  }

  Field field_at(size_t index) const {
    Described column{.sql_type = statement_.number_of(index, SQL_DESC_CONCISE_TYPE),
                     .size = statement_.number_of(index, SQL_DESC_PRECISION),
                     .scale = statement_.number_of(index, SQL_DESC_SCALE),
                     .type_name = statement_.text_of(index, SQL_DESC_TYPE_NAME),
                     .is_unsigned = statement_.number_of(index, SQL_DESC_UNSIGNED) != 0};
    const Kind kind = type_of(column).kind;
    if (kind >= Kind::binary) column.size = statement_.number_of(index, SQL_DESC_LENGTH);
    if (has_seconds(kind)) column.scale = std::max(column.scale, column.size <= 9 ? column.size : 0);
    return {.name = statement_.text_of(index, SQL_DESC_NAME),
            .type = type_of(column),
            .nullable = statement_.number_of(index, SQL_DESC_NULLABLE) != SQL_NO_NULLS,
            .source_type = to_lower(column.type_name)};
  }

  void bind(size_t block_rows) {
    statuses_.resize(block_rows);
    statement_.set(SQL_ATTR_ROW_ARRAY_SIZE, block_rows);
    statement_.set(SQL_ATTR_ROW_STATUS_PTR, statuses_.data());
    statement_.set(SQL_ATTR_ROWS_FETCHED_PTR, &fetched_);
    for (SQLUSMALLINT number = 1; Bound& column : columns_) {
      column.sizes.resize(block_rows);
      statement_.check(SQLBindCol(statement_.handle(), number++, column.transfer.c_type,
                                  column.values.reset(block_rows * column.width),
                                  static_cast<SQLLEN>(column.width), column.sizes.data()));
    }
  }

  bool fetch_block() {
    next_row_ = 0;
    fetched_ = 1;
    has_ended_ = !statement_.call(SQLFetch);
    if (has_ended_ && statement_.call(SQLMoreResults) && find_result()) throw second_result_set();
    // One row's failure is only a warning about the block.
    if (!has_ended_ &&
        std::ranges::contains(std::span(statuses_).first(std::min<size_t>(fetched_, statuses_.size())),
                              SQL_ROW_ERROR))
      statement_.check(SQL_ERROR);
    return !has_ended_;
  }

  Cell get(size_t index, RawRows& rows) const {
    const size_t start = rows.bytes.size();
    if (!statement_.get(index, columns_[index].transfer.c_type, rows.bytes)) return kNullCell;
    RawRows::check_size(rows.bytes.size());
    return {.offset = static_cast<uint32_t>(start), .size = static_cast<uint32_t>(rows.bytes.size() - start)};
  }

  Cell take_bound(size_t index, RawRows& rows) const {
    const Bound& column = columns_[index];
    const SQLLEN size = column.sizes[next_row_];
    if (size == SQL_NULL_DATA) return kNullCell;
    if (size >= 0 && static_cast<size_t>(size) + terminator_size(column.transfer.c_type) <= column.width)
      return rows.add_value({column.values.data() + next_row_ * column.width, static_cast<size_t>(size)});
    if (!can_go_back_) {
      throw Error(Cause::value,
                  fmt::format("column \"{}\" has a value that is longer than the driver said it could be",
                              schema()[index].name),
                  "CAST it to a type without a limit, in a --query.");
    }
    statement_.check(SQLSetPos(statement_.handle(), next_row_ + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
    return get(index, rows);
  }

  std::unique_ptr<Connection> connection_;
  std::vector<Bound> columns_;
  std::vector<SQLUSMALLINT> statuses_;  // none unless the columns are bound
  SQLULEN fetched_ = 0;
  Statement statement_;
  bool can_go_back_ = false;
  size_t next_row_ = 0;
  bool has_ended_ = false;
};

// It turns infinity into today's date, drops BC, and garbles money, all without a warning.
void refuse_what_psqlodbc_changes(Connection& connection, const Selection& selection) {
  const Statement catalog(connection);
  catalog.execute(
      fmt::format("SELECT attname, atttypid FROM pg_attribute WHERE attrelid = {}::regclass AND atttypid IN "
                  "(790, 1082, 1114, 1184)",
                  enclose(kDoubleQuotes.names(selection.table, "."), '\'', '\'')));
  std::vector<std::string> tests;
  for (const std::vector<std::string>& column : catalog.rows()) {
    if (!selection.columns.empty() && !std::ranges::contains(selection.columns, column[0])) continue;
    tests.push_back(fmt::format(
        fmt::runtime(column[1] == "790" ? "{0} IS NOT NULL" : "{0} < '0001-01-01' OR {0} >= '10000-01-01'"),
        kDoubleQuotes.name(column[0])));
  }
  if (tests.empty()) return;
  const Statement probe(connection);
  probe.execute(
      select_statement(narrowed(selection, fmt::to_string(fmt::join(tests, " OR "))), kDoubleQuotes, "1") +
      " LIMIT 1");
  if (!probe.rows().empty())
    throw Error(Cause::value,
                "the table has money, or a date outside the years 1 to 9999, which PostgreSQL's ODBC driver "
                "would change",
                "Read it with postgres:// instead.");
}

class OdbcSource final : public Source {
 public:
  OdbcSource(Settings settings, Selection selection, StepReport report)
      : settings_(std::move(settings)), selection_(std::move(selection)), report_(std::move(report)) {}

  std::string describe() const override { return settings_.describe(); }

  Plan plan(const std::stop_token& stop) override {
    if (!selection_.table.empty()) idle_ = connect(stop);
    if (idle_ && idle_->product().name == "PostgreSQL") refuse_what_psqlodbc_changes(*idle_, selection_);
    return {
        .units = {{.statement = idle_ ? select_statement(selection_, idle_->quoting()) : selection_.query}},
        .consistency = std::string(selection_.isolation ? name_of(*selection_.isolation) : "as-queried")};
  }

  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    std::unique_ptr<Connection> connection = idle_ ? std::move(idle_) : connect(stop);
    connection->obey(stop);
    return std::make_unique<BlockRows>(std::move(connection), unit.statement);
  }

 private:
  std::unique_ptr<Connection> connect(const std::stop_token& stop) const {
    auto connection = std::make_unique<Connection>(settings_, stop, report_);
    if (!selection_.isolation) return connection;
    const std::array<SQLULEN, 5> levels{0, SQL_TXN_READ_COMMITTED, SQL_TXN_REPEATABLE_READ,
                                        SQL_TXN_SERIALIZABLE, SQL_TXN_READ_UNCOMMITTED};
    const SQLULEN level = levels.at(static_cast<size_t>(*selection_.isolation));
    auto* const value = reinterpret_cast<SQLPOINTER>(level);  // NOLINT(performance-no-int-to-ptr): ODBC's way
    if (level == 0 ||
        SQLSetConnectAttrW(connection->handle(), SQL_ATTR_TXN_ISOLATION, value, 0) != SQL_SUCCESS)
      throw Error(Cause::usage,
                  fmt::format("the ODBC driver has no isolation level {}", name_of(*selection_.isolation)));
    return connection;
  }

  Settings settings_;
  Selection selection_;
  StepReport report_;
  std::unique_ptr<Connection> idle_;  // from planning, for the first unit to use
};

}  // namespace

std::unique_ptr<Source> make_source(Settings settings, Selection selection, StepReport report) {
  return std::make_unique<OdbcSource>(std::move(settings), std::move(selection), std::move(report));
}

}  // namespace tablehaul::odbc
