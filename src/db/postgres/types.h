#pragma once

#include <libpq-fe.h>

#include "db/row_reader.h"

namespace tablehaul::postgres {

// A column of a result, and how to get its values.
struct ColumnInfo {
  Field field;
  Oid type = 0;
  // What a table's column is cast to, when we do not read its own binary form; otherwise empty.
  std::string_view cast;
  std::optional<int> scale;  // of a numeric, if it has one. It may be negative.
};

ColumnInfo column_of_type(Oid type, int modifier);
std::vector<ColumnInfo> columns_of(const PGresult* result);

// For binary COPY, after any cast.
ColumnDecoder make_binary_decoder(const ColumnInfo& column);

// For the text that a query returns. It gives the same values as the binary form.
ColumnDecoder make_text_decoder(const ColumnInfo& column);

}  // namespace tablehaul::postgres
