#pragma once

#include "db/mssql/tds/column_info.h"
#include "table/raw_rows.h"

namespace tablehaul::tds {

class ImpossibleValue : public Error {
 public:
  ImpossibleValue(const Error& error, size_t row_in_batch) : Error(error), row(row_in_batch) {}

  size_t row;
};

// Chooses the conversion for a column's raw values. It refuses any value that its type cannot hold.
ColumnDecoder make_value_decoder(const ColumnInfo& info);

}  // namespace tablehaul::tds
