#pragma once

#include "db/load/target.h"
#include "db/sqlite/database.h"

namespace tablehaul::sqlite {

// Decimals, times and UUIDs are text here, so 1.5 and 1.50 would be two keys. Returns the statement that
// gives each staged key the spelling that its value already has in the table, or else one spelling; or
// nothing, if the key has only one. `key` is of the table's columns.
std::optional<std::string> respelling_of_keys(const Database& database, const std::string& quoted_table,
                                              const std::string& quoted_stage,
                                              const std::vector<loading::TargetColumn>& key);

}  // namespace tablehaul::sqlite
