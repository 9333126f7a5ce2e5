#pragma once

#include "db/load/load_options.h"
#include "db/load/target.h"

namespace tablehaul::loading {

// The name of the column that a field is meant for, after --map and --fold-names.
std::string column_name_for(const std::string& field, const LoadOptions& options);

// For each field, the column of `table` that takes it: by --map, by its very name, or by its name in another
// case. Fields without names of their own go by position.
std::vector<std::optional<size_t>> match_columns(const Schema& fields, const TargetTable& table,
                                                 const LoadOptions& options);

}  // namespace tablehaul::loading
