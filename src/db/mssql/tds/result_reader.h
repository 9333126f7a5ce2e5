#pragma once

#include <optional>

#include "db/mssql/tds/row_scanner.h"
#include "db/mssql/tds/tokens.h"

namespace tablehaul::tds {

// Reads the reply to a SQL batch that has at most one result set. Any error in the reply throws, wherever
// it comes, and so does a second result set or a row count that differs from the server's.
class ResultReader {
 public:
  // Reads up to the first row.
  // `transaction` follows the server's news of one beginning or ending.
  explicit ResultReader(PacketReader& packets, uint64_t* transaction = nullptr);

  // The last count of rows that the server has given.
  std::optional<uint64_t> rows_affected() const { return rows_affected_; }

  // Rows came, but the SELECT's count is 0, and marked as not valid. A server that fills such counts in says
  // so only of a statement that has failed.
  bool has_uncounted_rows() const { return has_uncounted_rows_; }

  // Empty if the batch has no result set.
  const std::vector<ColumnInfo>& columns() const { return columns_; }

  // As RowReader::fetch.
  void fetch(RawRows& rows, size_t target);

 private:
  void read_token();
  void read_environment_change();
  void begin_result();
  void end_statement(const Done& done);
  [[noreturn]] void fail_with_errors();

  Message message_;
  uint64_t* transaction_;
  std::optional<uint64_t> rows_affected_;
  std::vector<ColumnInfo> columns_;
  std::optional<RowScanner> scanner_;  // while the result set is open
  uint64_t row_count_ = 0;
  bool has_uncounted_rows_ = false;
  bool is_finished_ = false;
};

}  // namespace tablehaul::tds
