#include "db/odbc/connection.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <array>

#include "base/quantity.h"
#include "base/system.h"
#include "base/url.h"

namespace tablehaul::odbc {
namespace {

Error failure_of(SQLSMALLINT type, SQLHANDLE handle) {
  std::string state;
  std::string message;
  std::array<SQLWCHAR, 6> code{};
  std::array<SQLWCHAR, 1024> text{};
  SQLINTEGER native = 0;
  SQLSMALLINT size = 0;
  for (SQLSMALLINT record = 1;
       record <= 5 && SQL_SUCCEEDED(SQLGetDiagRecW(type, handle, record, code.data(), &native, text.data(),
                                                   text.size(), &size));
       ++record) {
    const std::string own = from_wide(code.data(), 5);
    if (state.empty() || state.starts_with("01")) state = own;
    message +=
        fmt::format("{}{} ({})", message.empty() ? "" : "; ",
                    trim(from_wide(text.data(), std::min(static_cast<size_t>(size), text.size() - 1))), own);
  }
  // It may quote a setting that a wrong separator has joined to the password.
  message = "the ODBC driver reports an error: " + (type == SQL_HANDLE_DBC ? mask_secrets(message) : message);
  if (state.starts_with("IM") || message.contains("Can't open lib"))
    return {Cause::missing, message,
            "Check the DSN or the driver's name or path. odbcinst -j shows where they are looked for."};
  // Some drivers have one state for every failure to connect, and trying a wrong password again can lock the
  // account.
  if (state.starts_with("28") || (state.starts_with("08") && to_lower(message).contains("password")))
    return {Cause::login, message, "Check the user and the password."};
  if (state.starts_with("08") || state.starts_with("HYT") || state.starts_with("57P"))
    return {Cause::tcp, message, "Check the server's address, the login and the network.",
            Error::Retry::may_help};
  if (state == "42S02" || state == "42P01" || state == "42S22" || state == "42703")
    return {Cause::missing, message, "Check the name, and its case."};
  return {state == "42501" ? Cause::permission : Cause::server,
          message,
          {},
          state.starts_with("40") ? Error::Retry::may_help : Error::Retry::never};
}

template <SQLSMALLINT kType>
OdbcHandle<kType> allocate(SQLHANDLE parent) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(kType, parent, &handle)))
    throw Error(Cause::tcp, "ODBC cannot make a handle, so the connection may be lost");
  return OdbcHandle<kType>(handle);
}

std::string completed(const Settings& settings) {
  std::string text = settings.connection_string;
  const std::string lower = to_lower(text);
  const auto add = [&](const std::string& setting) {
    text += (trim(text).ends_with(';') ? "" : ";") + setting;
  };
  if (settings.password && !sets_password(text)) add("PWD=" + enclose(*settings.password, '{', '}'));
  // Otherwise psqlodbc holds the whole result in memory.
  if ((lower.contains("psql") || lower.contains("postgres")) && !lower.contains("usedeclarefetch"))
    add("UseDeclareFetch=1;Fetch=2000");
  return text;
}

}  // namespace

std::string Settings::describe() const {
  std::string endpoint = "odbc:" + connection_string;
  const std::string masked = mask_secrets(endpoint);
  if (masked == endpoint) return endpoint;
  const auto secret = static_cast<size_t>(std::ranges::mismatch(masked, endpoint).in1 - masked.begin());
  return masked.substr(0, std::max(masked.rfind(';', secret) + 1, masked.find(':') + 1));
}

Wide::Wide(std::string_view text) : units_(text.size(), u'\0') {
  units_.resize(simdutf::convert_utf8_to_utf16(text.data(), text.size(), units_.data()));
  if (units_.empty() && !text.empty())
    throw Error(Cause::usage, "the SQL or the connection string is not valid UTF-8",
                "Run the command in a UTF-8 locale.");
}

std::string from_wide(const SQLWCHAR* units, size_t count) {
  std::u16string valid(count, u'\0');
  simdutf::to_well_formed_utf16(reinterpret_cast<const char16_t*>(units), count, valid.data());
  std::string text(3 * count, '\0');
  text.resize(simdutf::convert_valid_utf16_to_utf8(valid.data(), count, text.data()));
  return text;
}

Connection::Connection(const Settings& settings, const std::stop_token& stop, const StepReport& report)
    : stop_(stop) {
  environment_ = allocate<SQL_HANDLE_ENV>(SQL_NULL_HANDLE);
  SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, reinterpret_cast<SQLPOINTER>(SQL_OV_ODBC3), 0);
  connection_ = allocate<SQL_HANDLE_DBC>(environment_.get());
  SQLSetConnectAttrW(handle(), SQL_ATTR_LOGIN_TIMEOUT, reinterpret_cast<SQLPOINTER>(15), 0);
  Wide text(completed(settings));
  if (!SQL_SUCCEEDED(SQLDriverConnectW(handle(), nullptr, text.data(), text.size(), nullptr, 0, nullptr,
                                       SQL_DRIVER_NOPROMPT)))
    throw failure_of(SQL_HANDLE_DBC, handle());
  product_ = &product_named(text_info(SQL_DBMS_NAME));
  report(Cause::login, fmt::format("{} {}, through {}", text_info(SQL_DBMS_NAME), text_info(SQL_DBMS_VER),
                                   text_info(SQL_DRIVER_NAME)));
  if (!product_->set_up.empty()) Statement(*this).execute(std::string(product_->set_up));
}

Connection::~Connection() {
  SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_ROLLBACK);
  SQLDisconnect(handle());
}

std::string Connection::text_info(SQLUSMALLINT what) const {
  std::array<SQLWCHAR, 256> text{};
  SQLGetInfoW(handle(), what, text.data(), sizeof text - sizeof text[0], nullptr);
  return from_wide(text.data(), static_cast<size_t>(std::ranges::find(text, 0) - text.begin()));
}

Quoting Connection::quoting() const {
  const std::string quote = text_info(SQL_IDENTIFIER_QUOTE_CHAR);
  return trim(quote).size() == 1 ? Quoting{.open = quote[0], .close = quote[0]} : kDoubleQuotes;
}

void Connection::begin() {
  if (number_info<SQLUSMALLINT>(SQL_TXN_CAPABLE) == SQL_TC_NONE)
    throw Error(Cause::server, "this database has no transactions, so a load could not be all or nothing");
  if (!SQL_SUCCEEDED(SQLSetConnectAttrW(handle(), SQL_ATTR_AUTOCOMMIT,
                                        reinterpret_cast<SQLPOINTER>(SQL_AUTOCOMMIT_OFF), 0)))
    throw failure_of(SQL_HANDLE_DBC, handle());
}

void Connection::commit() {
  if (!SQL_SUCCEEDED(SQLEndTran(SQL_HANDLE_DBC, handle(), SQL_COMMIT)))
    throw failure_of(SQL_HANDLE_DBC, handle());
}

Statement::Statement(const Connection& connection)
    : connection_(connection), statement_(allocate<SQL_HANDLE_STMT>(connection.handle())) {}

bool Statement::check(SQLRETURN status) const {
  if (SQL_SUCCEEDED(status) || status == SQL_NO_DATA) return status != SQL_NO_DATA;
  throw_if_stopped(connection_.stop());
  throw failure_of(SQL_HANDLE_STMT, handle());
}

bool Statement::call(const std::function<SQLRETURN(SQLHSTMT)>& function) const {
  throw_if_stopped(connection_.stop());
  const std::stop_callback cancel(connection_.stop(), [this] { SQLCancel(handle()); });
  return check(function(handle()));
}

void Statement::execute(const std::string& sql) const {
  Wide text(sql);
  // Braces in names and literals are not ODBC's escapes.
  SQLSetStmtAttr(handle(), SQL_ATTR_NOSCAN, reinterpret_cast<SQLPOINTER>(SQL_NOSCAN_ON), 0);
  call([&](SQLHSTMT statement) { return SQLExecDirectW(statement, text.data(), text.size<SQLINTEGER>()); });
}

size_t Statement::column_count() const {
  SQLSMALLINT count = 0;
  check(SQLNumResultCols(handle(), &count));
  return static_cast<size_t>(count);
}

SQLLEN Statement::number_of(size_t column, SQLUSMALLINT attribute) const {
  SQLLEN number = 0;
  check(SQLColAttributeW(handle(), static_cast<SQLUSMALLINT>(column + 1), attribute, nullptr, 0, nullptr,
                         &number));
  return number;
}

std::string Statement::text_of(size_t column, SQLUSMALLINT attribute) const {
  std::array<SQLWCHAR, 1024> text{};
  check(SQLColAttributeW(handle(), static_cast<SQLUSMALLINT>(column + 1), attribute, text.data(),
                         sizeof text - sizeof text[0], nullptr, nullptr));
  return from_wide(text.data(), static_cast<size_t>(std::ranges::find(text, 0) - text.begin()));
}

uint64_t Statement::changed_rows() const {
  SQLLEN count = 0;
  SQLRowCount(handle(), &count);
  return static_cast<uint64_t>(std::max<SQLLEN>(count, 0));
}

bool Statement::get(size_t column, SQLSMALLINT c_type, Buffer& out) const {
  const size_t end = terminator_size(c_type);
  for (size_t room = kKiB;;) {
    SQLLEN left = 0;
    char* const start = out.room(room + end);
    if (!check(SQLGetData(handle(), static_cast<SQLUSMALLINT>(column + 1), c_type, start,
                          static_cast<SQLLEN>(room + end), &left)))
      return true;
    if (left == SQL_NULL_DATA) return false;
    const bool is_whole = left != SQL_NO_TOTAL && std::cmp_less_equal(left, room);
    out.set_end(start + (is_whole ? static_cast<size_t>(left) : room));
    if (is_whole) return true;
    room = left == SQL_NO_TOTAL ? 2 * room : static_cast<size_t>(left) - room;
  }
}

std::vector<std::vector<std::string>> Statement::rows() const {
  std::vector<std::vector<std::string>> rows;
  Buffer value;
  for (const size_t width = column_count(); width > 0 && call(SQLFetch);) {
    rows.emplace_back();
    for (size_t column = 0; column < width; ++column) {
      value.clear();
      get(column, SQL_C_WCHAR, value);
      rows.back().push_back(from_wide(value.as<SQLWCHAR>(), value.size() / 2));
    }
  }
  return rows;
}

}  // namespace tablehaul::odbc
