#pragma once

#include <sql.h>
#include <sqlext.h>

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "db/odbc/product.h"
#include "db/selection.h"
#include "net/steps.h"

namespace tablehaul::odbc {

struct Settings {
  std::string connection_string;
  std::optional<std::string> password;  // if the string has none

  // Without secrets.
  std::string describe() const;
};

template <SQLSMALLINT kType>
struct FreeHandle {
  void operator()(SQLHANDLE handle) const { SQLFreeHandle(kType, handle); }
};

template <SQLSMALLINT kType>
using OdbcHandle = std::unique_ptr<void, FreeHandle<kType>>;

// Destroying it rolls back whatever it has not committed.
class Connection {
 public:
  Connection(const Settings& settings, const std::stop_token& stop, const StepReport& report);
  ~Connection();

  SQLHDBC handle() const { return connection_.get(); }
  const Product& product() const { return *product_; }
  const std::stop_token& stop() const { return stop_; }
  void obey(const std::stop_token& stop) { stop_ = stop; }

  std::string text_info(SQLUSMALLINT what) const;
  template <class T>
  T number_info(SQLUSMALLINT what) const {
    T value = 0;
    SQLGetInfo(handle(), what, &value, sizeof value, nullptr);
    return value;
  }
  Quoting quoting() const;

  void begin();
  void commit();

 private:
  OdbcHandle<SQL_HANDLE_ENV> environment_;
  OdbcHandle<SQL_HANDLE_DBC> connection_;
  const Product* product_ = nullptr;
  std::stop_token stop_;
};

// Text as the driver manager takes it.
class Wide {
 public:
  explicit Wide(std::string_view text);

  // Null if it is empty, which is how catalog functions are told to take any.
  SQLWCHAR* data() { return units_.empty() ? nullptr : reinterpret_cast<SQLWCHAR*>(units_.data()); }
  template <class Size = SQLSMALLINT>
  Size size() const {
    return static_cast<Size>(units_.size());
  }

 private:
  std::u16string units_;
};

std::string from_wide(const SQLWCHAR* units, size_t count);

class Statement {
 public:
  explicit Statement(const Connection& connection);

  SQLHSTMT handle() const { return statement_.get(); }

  // Makes a call that may wait, and cancels it if the run stops. Throws the driver's words for a failure.
  // Returns false for SQL_NO_DATA.
  bool call(const std::function<SQLRETURN(SQLHSTMT)>& function) const;
  bool check(SQLRETURN status) const;

  void execute(const std::string& sql) const;
  void set(SQLINTEGER attribute, SQLPOINTER value) const {
    check(SQLSetStmtAttr(handle(), attribute, value, 0));
  }
  void set(SQLINTEGER attribute, SQLULEN number) const {
    set(attribute, reinterpret_cast<SQLPOINTER>(number));  // NOLINT(performance-no-int-to-ptr): ODBC's way
  }

  size_t column_count() const;
  SQLLEN number_of(size_t column, SQLUSMALLINT attribute) const;
  std::string text_of(size_t column, SQLUSMALLINT attribute) const;
  uint64_t changed_rows() const;

  // Adds a value of the current row to `out`, whatever its length. Returns false for NULL.
  bool get(size_t column, SQLSMALLINT c_type, Buffer& out) const;

  // The rest of the result as text, with NULL as empty text.
  std::vector<std::vector<std::string>> rows() const;

 private:
  const Connection& connection_;
  OdbcHandle<SQL_HANDLE_STMT> statement_;
};

// How many bytes of a buffer the driver keeps for its own terminator.
inline size_t terminator_size(SQLSMALLINT c_type) {
  return c_type == SQL_C_WCHAR ? 2 : c_type == SQL_C_CHAR ? 1 : 0;
}

}  // namespace tablehaul::odbc
