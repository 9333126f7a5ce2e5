#pragma once

#include <functional>

#include "db/postgres/connection.h"
#include "db/postgres/types.h"
#include "pipeline/destination.h"
#include "warehouse/redshift/copy_options.h"

namespace tablehaul::redshift {

// One COPY, and what goes with it in a transaction.
struct TableLoad {
  CopyStatement copy;
  Mode mode = Mode::create;
  std::vector<std::string> key;
  std::string definition;        // its columns, if the table is to be made
  std::optional<uint64_t> rows;  // if it is known how many the files hold
};

struct Loaded {
  uint64_t rows = 0;
  uint64_t skipped = 0;             // under MAXERROR
  std::vector<std::string> errors;  // the first few of those
  bool lost_connection = false;     // during a commit that went through
};

// The columns of a table, as a query of it shows them, so that Redshift's own catalog is not needed.
struct ExistingTable {
  std::vector<postgres::ColumnInfo> columns;
  std::vector<std::string> key;  // the one to upsert by

  std::vector<std::string> column_names() const;
};

// Nothing if the table is missing. Refuses one that the mode or the key does not fit. Changes nothing.
std::optional<ExistingTable> check_table(const postgres::Settings& server, const TableLoad& load,
                                         const std::stop_token& stop);

// All or nothing. A failed COPY comes with the rows that Redshift refused.
Loaded load_table(const postgres::Settings& server, const TableLoad& load,
                  const std::optional<ExistingTable>& table, const std::stop_token& stop);

// The statements of that, but for its counts.
std::vector<std::string> rehearse_load(const TableLoad& load, const std::optional<ExistingTable>& table);

}  // namespace tablehaul::redshift
