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
  explicit ResultReader(PacketReader& packets);

  // Empty if the batch has no result set.
  const std::vector<ColumnInfo>& columns() const { return columns_; }

  // As RowReader::fetch.
  void fetch(RawRows& rows, size_t target);

 private:
  void read_token();
  void begin_result();
  void end_statement(const Done& done);
  [[noreturn]] void fail_with_errors();

  Message message_;
  std::vector<ColumnInfo> columns_;
  std::optional<RowScanner> scanner_;  // while the result set is open
  uint64_t row_count_ = 0;
  bool is_finished_ = false;
};

}  // namespace tablehaul::tds
