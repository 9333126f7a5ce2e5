#pragma once

#include "db/load/target.h"
#include "format/bcp/format_file.h"

namespace tablehaul::bcp {

struct HostType {
  std::string_view name;
  std::string_view sql;  // the type of SQL Server's that it holds
  size_t size;           // 0 if it varies
  bool has_prefix;       // even if its column is NOT NULL
};

// Null for an unknown one. It takes the names of both kinds of format file.
const HostType* find_host_type(std::string_view name);

// What SQL Server calls the field's type, without its sizes, or would call the nearest that it has.
std::string sql_type_of(const Field& field);
const HostType& host_type_of(const Field& field);

// The type whose bytes a native field has. Times always have seven fraction digits.
loading::ColumnType stored_type_of(const HostField& field, const Type& decimal);

// The encoding of a collation, by its name. Nothing for RAW or none; a usage error if it is unknown.
std::optional<std::string> encoding_of_collation(const std::string& collation);

}  // namespace tablehaul::bcp
