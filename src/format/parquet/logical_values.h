#pragma once

#include "format/parquet/types.h"
#include "format/records.h"

namespace tablehaul::parquet {

// Turns the values that Page::take gave into the column's logical type, and checks that they are within it.
void to_logical_values(const StoredColumn& stored, Column& column, Buffer& scratch, Losses& losses,
                       std::vector<RowProblem>& problems);

}  // namespace tablehaul::parquet
