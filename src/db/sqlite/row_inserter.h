#pragma once

#include "db/sqlite/database.h"

namespace tablehaul::sqlite {

// Inserts rows as column_types.h encodes them. Many go in each statement, since starting one costs more than
// a row.
class RowInserter {
 public:
  // `start` is the INSERT statement, up to and with VALUES.
  RowInserter(const Database& database, std::string start, size_t columns);

  // Returns how many the table has gained.
  uint64_t insert(std::string_view rows);

 private:
  // Takes `count` rows off `rows`, and returns false if there are fewer.
  bool run(Statement& statement, size_t count, std::string_view& rows);

  const Database& database_;
  std::string start_;
  size_t columns_;
  size_t many_ = 0;
  Statement for_many_;
  Statement for_one_;
  uint64_t inserted_ = 0;
};

}  // namespace tablehaul::sqlite
