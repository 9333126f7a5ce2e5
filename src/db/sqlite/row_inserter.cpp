#include "db/sqlite/row_inserter.h"

#include <algorithm>
#include <utility>

#include "base/buffer.h"

namespace tablehaul::sqlite {
namespace {

constexpr size_t kValuesInStatement = 512;

const char* after_value(const char* at) {
  return at + (*at == SQLITE_NULL ? 1 : *at <= SQLITE_FLOAT ? 9 : size_t{5} + load<uint32_t>(at + 1));
}

}  // namespace

RowInserter::RowInserter(const Database& database, std::string start, size_t columns)
    : database_(database),
      start_(std::move(start)),
      columns_(columns),
      many_(std::max<size_t>(kValuesInStatement / columns, 1)) {}

// Null if there are fewer.
const char* RowInserter::skip_rows(const char* at, const char* end, size_t rows) const {
  for (; rows > 0; --rows) {
    if (at == end) return nullptr;
    for (size_t column = 0; column < columns_; ++column) at = after_value(at);
  }
  return at;
}

const char* RowInserter::run(Statement& statement, size_t rows, const char* at) {
  if (!statement) {
    std::string row = "(?";
    for (size_t column = 1; column < columns_; ++column) row += ",?";
    std::string sql = start_;
    for (size_t index = 0; index < rows; ++index) sql.append(index == 0 ? " " : ",").append(row).append(")");
    statement = database_.prepare(sql);
  }
  sqlite3_stmt* const handle = statement.get();
  int status = SQLITE_OK;
  for (int place = 1; std::cmp_less_equal(place, rows * columns_); ++place, at = after_value(at)) {
    switch (*at) {
      case SQLITE_INTEGER: status |= sqlite3_bind_int64(handle, place, load<int64_t>(at + 1)); break;
      case SQLITE_FLOAT: status |= sqlite3_bind_double(handle, place, load<double>(at + 1)); break;
      case SQLITE_TEXT:
        status |= sqlite3_bind_text(handle, place, at + 5, load<int32_t>(at + 1), SQLITE_STATIC);
        break;
      case SQLITE_BLOB:
        status |= sqlite3_bind_blob(handle, place, at + 5, load<int32_t>(at + 1), SQLITE_STATIC);
        break;
      default: status |= sqlite3_bind_null(handle, place);
    }
  }
  if (status != SQLITE_OK) database_.fail();
  database_.step(statement);
  sqlite3_reset(handle);
  inserted_ += static_cast<uint64_t>(sqlite3_changes64(database_.handle()));
  return at;
}

uint64_t RowInserter::insert(std::string_view rows) {
  const char* at = rows.begin();
  while (at != rows.end() && skip_rows(at, rows.end(), many_) != nullptr) at = run(for_many_, many_, at);
  while (at != rows.end()) at = run(for_one_, 1, at);
  return std::exchange(inserted_, 0);
}

}  // namespace tablehaul::sqlite
