#pragma once

// The tokens of a bulk load: COLMETADATA, a ROW for each row, and DONE.

#include "db/load/session.h"

namespace tablehaul::tds {

// `quoted_table` is for the text, ntext and image types, whose metadata names it.
std::string encode_bulk_start(const std::vector<loading::TargetColumn>& columns,
                              std::string_view quoted_table);
std::string encode_bulk_end();

// What the column is declared as in INSERT BULK. xml and CLR types are not allowed there.
std::string bulk_declaration(const loading::ColumnType& type);

void encode_bulk_values(const loading::ColumnType& type, const Column& values, loading::Wire& wire,
                        loading::Faults& faults);

}  // namespace tablehaul::tds
