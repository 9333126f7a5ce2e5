#pragma once

#include "db/load/target.h"
#include "db/load/wire.h"
#include "db/mssql/tds/column_info.h"

namespace tablehaul::tds {

// Text, in UTF-16 or in the column's code page, and bytes.
void encode_bulk_strings(const loading::ColumnType& type, Framing framing, const Column& values,
                         loading::Wire& wire, loading::Faults& faults);

}  // namespace tablehaul::tds
