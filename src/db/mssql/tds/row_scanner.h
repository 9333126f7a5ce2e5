#pragma once

#include <span>
#include <vector>

#include "db/mssql/tds/column_info.h"
#include "db/mssql/tds/message.h"
#include "table/raw_rows.h"

namespace tablehaul::tds {

// Finds the values in a run of ROW and NBCROW tokens. This is the only serial work on a row, so it does
// no more than follow the lengths, and join the chunks of long values in place.
class RowScanner {
 public:
  explicit RowScanner(std::span<const ColumnInfo> columns);

  // Fills the empty `rows` until their footprint reaches `target`, or another kind of token comes.
  void scan(Message& message, RawRows& rows, size_t target) const;

  struct Step {
    Framing framing;
    uint32_t size;
  };

 private:
  std::vector<Step> steps_;
};

}  // namespace tablehaul::tds
