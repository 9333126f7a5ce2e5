#pragma once

#include "format/bcp/format_file.h"
#include "table/raw_rows.h"

namespace tablehaul::bcp {

// In a Cell's size: the value is in chunks, each with a length of four bytes.
inline constexpr uint32_t kIsChunked = 1U << 31;

// The column that a field is read as. A decimal is a `number` until its precision is known.
Field column_of(const HostField& field);

// A native decimal starts with its own precision and scale.
std::optional<Type> decimal_type_in(std::string_view value);

// `type` is the column's. Values that do not fit it come as text.
ColumnDecoder make_field_decoder(const HostField& field, const Type& type, const std::string& encoding);

}  // namespace tablehaul::bcp
