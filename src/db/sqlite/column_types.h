#pragma once

// SQLite keeps any value in any column, but converts what looks like a number. A load holds columns to their
// declared types, and refuses a value that the conversion would change.

#include "db/load/target.h"
#include "db/load/wire.h"

namespace tablehaul::sqlite {

// Exact numbers are stored as text, since SQLite's own keep only 15 digits. The name says both.
inline constexpr std::string_view kExactNumber = "DECIMAL_TEXT";

loading::ColumnType type_for(const Type& type);
loading::ColumnType type_declared_as(const std::string& declared);

// Each value is its storage class in one byte; then eight bytes for a number, or a 32-bit size and the bytes.
void encode_values(const loading::ColumnType& type, const Column& values, loading::Wire& wire,
                   loading::Faults& faults);

}  // namespace tablehaul::sqlite
