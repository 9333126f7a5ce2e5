#pragma once

#include "db/load/target.h"
#include "db/load/wire.h"

namespace tablehaul::postgres {

// A binary COPY starts with this. Each row is then a count of fields, and each field's length and bytes.
inline constexpr std::string_view kCopyHeader("PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0", 19);
inline constexpr std::string_view kCopyTrailer = "\xFF\xFF";

void encode_copy_values(const loading::ColumnType& type, const Column& values, loading::Wire& wire,
                        loading::Faults& faults);

}  // namespace tablehaul::postgres
