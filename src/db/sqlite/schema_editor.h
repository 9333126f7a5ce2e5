#pragma once

#include <functional>

#include "db/load/target.h"
#include "db/sqlite/database.h"

namespace tablehaul::sqlite {

// Adds and widens columns by editing the text of the schema, in the way that SQLite's manual describes.
//
// SQLite has no ALTER COLUMN, and copying a table would lose what refers to it. Its ADD COLUMN reads the
// whole schema again each time, whereas edits to a thousand tables can take effect at once.
class SchemaEditor {
 public:
  explicit SchemaEditor(Database& database) : database_(database) {}

  // `definition` is the SQL for a column of `to` that `from` lacks.
  void edit(const loading::TargetTable& from, const loading::TargetTable& to,
            const std::function<std::string(const loading::TargetColumn&)>& definition);

  // Before the tables are used again.
  void take_effect();

 private:
  Database& database_;
  std::vector<loading::TargetTable> edited_;
  std::vector<std::string> conversions_;  // statements that give old values their column's new affinity
};

}  // namespace tablehaul::sqlite
