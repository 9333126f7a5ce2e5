#include "db/sqlite/row_inserter.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"

namespace tablehaul::sqlite {

RowInserter::RowInserter(const Database& database, std::string start, size_t columns)
    : database_(database), start_(std::move(start)), columns_(columns) {}

bool RowInserter::run(Statement& statement, size_t count, std::string_view& rows) {
  if (rows.empty()) return false;
  if (!statement) {
    std::string row = "(?";
    for (size_t column = 1; column < columns_; ++column) row += ",?";
    std::string sql = start_;
    for (size_t index = 0; index < count; ++index) sql.append(index == 0 ? " " : ",").append(row).append(")");
    statement = database_.prepare(sql);
  }
  sqlite3_stmt* const handle = statement.get();
  int status = SQLITE_OK;
  const char* at = rows.begin();
  for (int place = 1; std::cmp_less_equal(place, count * columns_); ++place) {
    if (at == rows.end()) return false;
    const char storage_class = *at++;
    if (storage_class == SQLITE_NULL) {
      status |= sqlite3_bind_null(handle, place);
    } else if (storage_class <= SQLITE_FLOAT) {
      status |= storage_class == SQLITE_INTEGER ? sqlite3_bind_int64(handle, place, load<int64_t>(at))
                                                : sqlite3_bind_double(handle, place, load<double>(at));
      at += sizeof(int64_t);
    } else {
      const auto size = load<int32_t>(at);
      at += sizeof size;
      status |= storage_class == SQLITE_TEXT ? sqlite3_bind_text(handle, place, at, size, SQLITE_STATIC)
                                             : sqlite3_bind_blob(handle, place, at, size, SQLITE_STATIC);
      at += size;
    }
  }
  if (status != SQLITE_OK) database_.fail();
  database_.step(statement);
  sqlite3_reset(handle);
  inserted_ += static_cast<uint64_t>(sqlite3_changes64(database_.handle()));
  rows = {at, rows.end()};
  return true;
}

uint64_t RowInserter::insert(std::string_view rows) {
  // A long statement takes long to prepare, which few rows do not repay.
  if (many_ == 0) many_ = std::max<size_t>(std::clamp<size_t>(rows.size() / 512, 64, 512) / columns_, 1);
  while (run(for_many_, many_, rows)) {
  }
  while (run(for_one_, 1, rows)) {
  }
  return std::exchange(inserted_, 0);
}

}  // namespace tablehaul::sqlite
