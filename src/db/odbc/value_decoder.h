#pragma once

#include "db/odbc/connection.h"
#include "table/raw_rows.h"

namespace tablehaul::odbc {

// What the driver is asked to convert a column's values to.
struct Transfer {
  SQLSMALLINT c_type = SQL_C_WCHAR;
  size_t size = 0;  // the most bytes, where the type alone decides that
};

Transfer transfer_of(const Field& field, SQLLEN sql_type);

// Values that do not fit `type` come as text.
ColumnDecoder make_decoder(const Type& type, const Transfer& transfer);

}  // namespace tablehaul::odbc
