#pragma once

#include <span>

#include "db/load/target.h"

namespace tablehaul {

// From TABLE or SCHEMA.TABLE, as split_names gives them. Nothing for any other number of parts.
inline std::optional<loading::TableName> table_named(std::span<const std::string> parts) {
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  return loading::TableName{.schema = parts.size() == 2 ? parts.front() : "", .table = parts.back()};
}

inline std::vector<std::string> parts_of(const loading::TableName& name) {
  return name.schema.empty() ? std::vector{name.table} : std::vector{name.schema, name.table};
}

}  // namespace tablehaul
