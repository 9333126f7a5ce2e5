#pragma once

#include "db/mssql/tds/column_info.h"
#include "db/row_reader.h"

namespace tablehaul::tds {

// Chooses the conversion for a column's raw values. It refuses any value that its type cannot hold.
ColumnDecoder make_value_decoder(const ColumnInfo& info);

}  // namespace tablehaul::tds
