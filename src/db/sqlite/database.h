#pragma once

#include <sqlite3.h>

#include <stop_token>
#include <string>
#include <vector>

#include "base/handle.h"
#include "base/text.h"

namespace tablehaul::sqlite {

using Statement = Handle<sqlite3_stmt, sqlite3_finalize>;

// An open file whose every statement can be stopped.
class Database {
 public:
  enum class Access : uint8_t { read, write };

  Database(std::string path, Access access, std::stop_token stop);
  Database(Database&&) = delete;

  sqlite3* handle() const { return handle_.get(); }
  void obey(const std::stop_token& stop) { stop_ = stop; }

  // Takes one statement off the front of `sql`. It is null if that was only a comment.
  Statement prepare(std::string& sql) const;
  // Returns whether there is a row.
  bool step(const Statement& statement) const;

  // Runs statements, and returns their rows as text, with NULL as empty text.
  std::vector<std::vector<std::string>> query(std::string sql) const;

  [[noreturn]] void fail() const;

 private:
  std::string path_;
  Access access_;
  std::stop_token stop_;
  Handle<sqlite3, sqlite3_close_v2> handle_;
};

inline std::string literal(std::string_view text) { return enclose(text, '\'', '\''); }

// What SQLite turns a column's values into, if it can, by the words in its declared type.
enum class Affinity : uint8_t { integer, text, blob, real, numeric };

Affinity affinity_of(std::string_view declared);

}  // namespace tablehaul::sqlite
