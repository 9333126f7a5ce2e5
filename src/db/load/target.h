#pragma once

// Tables as a database has them, or is to have them.

#include <optional>
#include <string>
#include <vector>

#include "table/schema.h"

namespace tablehaul::loading {

struct Collation {
  std::string name;  // empty for the database's own
  std::string wire;  // SQL Server's five bytes
};

// How a column keeps text or bytes, where a database has more than one way.
struct Storage {
  bool is_fixed = false;   // padded to its length
  bool is_narrow = false;  // in a code page, and not Unicode
  Collation collation;
};

// What a column holds, and how its database spells that.
struct ColumnType {
  Type type;                // `variant` takes each value as it comes; a length is in the database's own unit
  std::string name;         // which chooses the encoding, such as "nvarchar"
  std::string declaration;  // such as "nvarchar(50)"
  Storage storage;
  std::optional<int> rounds_at;  // the scale of a `number`, if it has one
  bool can_widen = true;
  bool is_built_in = true;  // so that any server of this kind has it
  // Set if values travel as a stand-in, such as text, which a statement must then cast to `declaration`.
  std::string stand_in;
  std::string cast;
};

struct TargetColumn {
  std::string name;
  ColumnType type;
  bool nullable = true;
  bool has_default = false;  // also true of an identity
  bool is_identity = false;
  bool is_generated = false;  // computed, rowversion or the like, so never written

  bool may_be_null_or_default() const { return nullable && has_default; }
};

struct TableName {
  std::string schema;  // may be empty
  std::string table;

  auto operator<=>(const TableName&) const = default;
  std::string shown() const { return schema.empty() ? table : schema + "." + table; }
};

struct TargetTable {
  TableName name;  // as the catalog has it, with its schema
  bool exists = false;
  bool is_heap = true;
  bool is_external = false;
  std::vector<TargetColumn> columns;
  std::vector<std::string> key;

  std::vector<std::string> column_names() const {
    std::vector<std::string> names;
    for (const TargetColumn& column : columns) names.push_back(column.name);
    return names;
  }
};

}  // namespace tablehaul::loading
