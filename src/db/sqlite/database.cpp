#include "db/sqlite/database.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/system.h"
#include "base/text.h"

namespace tablehaul::sqlite {

Database::Database(std::string path, Access access, std::stop_token stop)
    : path_(std::move(path)), access_(access), stop_(std::move(stop)) {
  // Counting allocations takes a lock for each. This has no effect once a file has been opened.
  static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  static_cast<void>(kConfigured);
  sqlite3* opened = nullptr;
  const int flags =
      access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const int status = sqlite3_open_v2(path_.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail();
  sqlite3_progress_handler(
      opened, 10'000,
      [](void* token) { return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0; }, &stop_);
  // Or a misspelt "name" in a condition would be read as a string, and select nothing.
  if (access == Access::read) sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_busy_timeout(opened, 5'000);
}

void Database::fail() const {
  throw_if_stopped(stop_);
  const std::string_view reason = sqlite3_errmsg(handle());
  const bool is_busy = sqlite3_errcode(handle()) == SQLITE_BUSY;
  throw Error(reason.starts_with("no such") ? Cause::missing : Cause::server,
              fmt::format("cannot {} {}: {}", access_ == Access::read ? "read" : "write", path_, reason),
              is_busy ? "Another program is using the file. Run it again when that has finished." : "",
              is_busy ? Error::Retry::may_help : Error::Retry::never);
}

Statement Database::prepare(std::string& sql) const {
  sqlite3_stmt* prepared = nullptr;
  const char* tail = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.c_str(), -1, &prepared, &tail) != SQLITE_OK) fail();
  sql = std::string(tail);
  return Statement(prepared);
}

bool Database::step(const Statement& statement) const {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  return status == SQLITE_ROW;
}

std::vector<std::vector<std::string>> Database::query(std::string sql) const {
  std::vector<std::vector<std::string>> rows;
  while (!sql.empty()) {
    for (const Statement statement = prepare(sql); statement && step(statement);) {
      std::vector<std::string>& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
        row.emplace_back(text == nullptr ? "" : text);
      }
    }
  }
  return rows;
}

Affinity affinity_of(std::string_view declared) {
  const std::string name = to_lower(declared);
  if (name.contains("int")) return Affinity::integer;
  if (name.contains("char") || name.contains("clob") || name.contains("text")) return Affinity::text;
  if (name.contains("blob") || name.empty()) return Affinity::blob;
  return name.contains("real") || name.contains("floa") || name.contains("doub") ? Affinity::real
                                                                                 : Affinity::numeric;
}

}  // namespace tablehaul::sqlite
