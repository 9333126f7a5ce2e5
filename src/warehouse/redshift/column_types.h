#pragma once

#include "format/delimited/dialect.h"
#include "table/profile.h"

namespace tablehaul::redshift {

inline constexpr size_t kLongestVarchar = 65'535;
inline constexpr size_t kLongestVarbyte = 1'024'000;

// What to write a column as, so that it has a type of Redshift's. From Parquet, COPY converts nothing.
Type type_to_write(const Type& type, const Dialect& dialect);

// The column that holds all the values of one that was written so.
std::string declaration_for(const Field& field, const ColumnProfile& seen);

}  // namespace tablehaul::redshift
