#include "db/postgres/connection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <ranges>
#include <thread>
#include <vector>

#include "base/text.h"

namespace tablehaul::postgres {
namespace {

constexpr size_t kCopyMessageSize = 262'144;
// Not for ever: under TLS, the last bytes may already be out of the socket and inside OpenSSL.
constexpr std::chrono::milliseconds kLongestWait{200};

// libpq's messages run over several indented lines.
std::string one_line(std::string_view message) {
  std::string line;
  for (const char c : trim(message)) {
    const bool is_blank = c == '\n' || c == '\t' || c == ' ';
    if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : c;
  }
  return line;
}

// libpq gives no code for a failed connection, only these words.
Error connection_failure(const std::string& message) {
  const auto says = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return message.contains(phrase); });
  };
  if (says({"could not translate host name"})) return {Cause::dns, message, "Check the host's name."};
  if (says({"permission denied for database"}))
    return {Cause::permission, message, "Ask for CONNECT on the database."};
  if (says({"the database system is", "too many c", "connection slots are reserved"}))
    return {Cause::server, message, "This usually passes: run it again.", Error::Retry::may_help};
  if (says({"FATAL:", "fe_sendauth"}))
    return {Cause::login, message, "Check the user, the password and the database's name."};
  if (says({"SSL", "certificate"})) {
    return {Cause::tls, message, "Add sslrootcert=PATH for a private authority, or choose another sslmode."};
  }
  return {Cause::tcp, message, "Check the port and any firewall between.", Error::Retry::may_help};
}

Error statement_failure(const PGresult* result) {
  const char* state_field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  if (state_field == nullptr)
    return {Cause::tcp, one_line(PQresultErrorMessage(result)), "Run it again.", Error::Retry::may_help};
  const std::string_view state = state_field;
  std::string message =
      fmt::format("the server says: {} ({})", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), state);
  if (const char* detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL))
    message += ". " + excerpt(one_line(detail), 300);
  if (state == "42501" && message.contains("row-level security")) {
    return {Cause::permission, message,
            "Use a role with BYPASSRLS, or a --query to copy only the rows that this one sees."};
  }
  if (state == "42501") return {Cause::permission, message, "Ask for that permission."};
  if (state == "42P01" || state == "42703" || state == "3F000") {
    return {Cause::missing, message, "Check the name, whose case must match exactly."};
  }
  if (state == "53200" && message.contains("shared memory"))
    return {Cause::server, message,
            "Raise the server's max_locks_per_transaction, or load fewer tables in one run."};
  const bool is_passing = state.starts_with("40") || state.starts_with("57P") || state.starts_with("08");
  return {Cause::server, message, {}, is_passing ? Error::Retry::may_help : Error::Retry::never};
}

// The settings for the other hosts of a list, if there are any.
std::optional<Settings> without_host(Settings settings, std::string_view host, std::string_view port) {
  const auto list_of = [&](const std::string& keyword) {
    const std::string text = settings.effective(keyword);
    std::vector<std::string> items;
    for (const auto item : std::views::split(text, ',')) items.emplace_back(item.begin(), item.end());
    return items;
  };
  const std::vector<std::string> hosts = list_of("host");
  const std::vector<std::string> ports = list_of("port");
  size_t index = 0;
  const auto is_at_port = [&] {
    return ports.size() != hosts.size() || ports[index].empty() || ports[index] == port;
  };
  while (index < hosts.size() && (hosts[index] != host || !is_at_port())) ++index;
  if (hosts.size() < 2 || index == hosts.size()) return std::nullopt;
  for (const std::string keyword : {"host", "hostaddr", "port"}) {
    std::vector<std::string> items = list_of(keyword);
    if (items.size() != hosts.size()) continue;
    items.erase(items.begin() + static_cast<ptrdiff_t>(index));
    settings.keywords[keyword] = fmt::to_string(fmt::join(items, ","));
  }
  return settings;
}

}  // namespace

Connection::Connection(Settings settings, const std::stop_token& stop, const StepReport& report) {
  waiter_.obey(stop);
  bool is_connected = connect(settings);
  if (!is_connected && PQconnectionNeedsPassword(handle()) != 0 && settings.ask_password) {
    if (const std::optional<std::string> password = settings.ask_password()) {
      settings.keywords["password"] = *password;
      is_connected = connect(settings);
    }
  }
  const std::optional<Error> failure =
      is_connected ? std::nullopt : std::optional(connection_failure(one_line(PQerrorMessage(handle()))));
  const auto report_if_passed = [&](Cause step, const std::string& detail) {
    if (!failure || failure->cause() > step) report(step, detail);
  };
  report_if_passed(Cause::dns, fmt::format("{} is known", PQhost(handle())));
  report_if_passed(Cause::tcp, fmt::format("connected to {}:{}", PQhost(handle()), PQport(handle())));
  const char* protocol = PQsslAttribute(handle(), "protocol");
  report_if_passed(
      Cause::tls,
      fmt::format("sslmode {}{}", settings.effective("sslmode"),
                  !is_connected ? "" : fmt::format(", {}", protocol == nullptr ? "not used" : protocol)));
  if (failure) throw Error(*failure);
  report(Cause::login,
         fmt::format("PostgreSQL {}, database {}", PQserverVersion(handle()) / 10'000, PQdb(handle())));

  PQsetNoticeProcessor(handle(), [](void*, const char*) {}, nullptr);
  // How values are spelled as text must not depend on the server's own settings.
  run(settings.is_redshift ? "SET datestyle = ISO; SET extra_float_digits = 2"
                           : "SET datestyle = ISO; SET intervalstyle = postgres; SET extra_float_digits = 3; "
                             "SET bytea_output = hex");
}

Connection::~Connection() {
  if (PQtransactionStatus(handle()) != PQTRANS_ACTIVE) return;
  try {
    const Handle<PGcancelConn, PQcancelFinish> cancel(PQcancelCreate(handle()));
    waiter_.obey({});
    const Deadline deadline = deadline_after(std::chrono::seconds(1));
    auto state = PQcancelStart(cancel.get()) != 0 ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
    while ((state == PGRES_POLLING_READING || state == PGRES_POLLING_WRITING) &&
           waiter_.wait(PQcancelSocket(cancel.get()), state == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                        deadline)) {
      state = PQcancelPoll(cancel.get());
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): closing the connection ends the statement too, only later
  }
}

bool Connection::connect(const Settings& settings) {
  // Only in a connection string, which the first dbname may be, does an empty password overrule PGPASSWORD.
  const bool has_no_password =
      settings.keywords.contains("password") && settings.effective("password").empty();
  std::vector<const char*> names{"dbname"};
  std::vector<const char*> values{has_no_password ? "password=''" : ""};
  for (const auto& [name, value] : settings.keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectStartParams(names.data(), values.data(), has_no_password ? 1 : 0));
  if (!connection_) throw std::bad_alloc();

  const std::chrono::seconds timeout(parse_unsigned(settings.effective("connect_timeout")).value_or(15));
  const Deadline deadline = deadline_after(timeout);
  auto state = PQstatus(handle()) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (state == PGRES_POLLING_READING || state == PGRES_POLLING_WRITING) {
    if (!waiter_.wait(PQsocket(handle()), state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline)) {
      // The limit is for each host, but libpq moves on by itself only when it may block.
      if (const auto others = without_host(settings, PQhost(handle()), PQport(handle())))
        return connect(*others);
      throw Error(Cause::tcp, "timed out connecting to " + settings.describe(),
                  "Check the port and any firewall between, or raise connect_timeout.",
                  Error::Retry::may_help);
    }
    state = PQconnectPoll(handle());
  }
  return state == PGRES_POLLING_OK;
}

void Connection::fail() const {
  throw Error(Cause::tcp, "lost the connection: " + one_line(PQerrorMessage(handle())),
              "Check the server's log and the network, then run it again.", Error::Retry::may_help);
}

void Connection::receive() {
  int waiting = 0;
  if (::ioctl(PQsocket(handle()), FIONREAD, &waiting) != 0 || waiting == 0) {
    // The server is the limit, and waking us for each 8 kB that it sends costs it a quarter of its time.
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    waiter_.wait(PQsocket(handle()), POLLIN, deadline_after(kLongestWait));
  }
  if (PQconsumeInput(handle()) == 0) fail();
}

// Without the pause that `receive` makes for rows, which thousands of short statements could not afford.
void Connection::receive_reply() {
  while (PQisBusy(handle()) != 0) {
    waiter_.wait(PQsocket(handle()), POLLIN, deadline_after(kLongestWait));
    if (PQconsumeInput(handle()) == 0) fail();
  }
}

void Connection::send(const std::string& sql) {
  if (PQsendQuery(handle(), sql.c_str()) == 0) fail();
}

Result Connection::next_result() {
  while (PQisBusy(handle()) != 0) receive();
  Result result(PQgetResult(handle()));
  const ExecStatusType status = PQresultStatus(result.get());
  if (result && (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE))
    throw statement_failure(result.get());
  return result;
}

Result Connection::last_result() {
  for (Result last;;) {
    receive_reply();
    Result result = next_result();
    if (!result) return last;
    last = std::move(result);
  }
}

Result Connection::run(const std::string& sql) {
  send(sql);
  return last_result();
}

std::vector<std::vector<std::string>> Connection::query(const std::string& sql) {
  const Result result = run(sql);
  std::vector<std::vector<std::string>> rows(static_cast<size_t>(PQntuples(result.get())));
  for (int index = 0; std::vector<std::string>& row : rows) {
    for (int column = 0; column < PQnfields(result.get()); ++column)
      row.emplace_back(PQgetvalue(result.get(), index, column));
    ++index;
  }
  return rows;
}

std::string Connection::literal(std::string_view text) const {
  const Handle<char, PQfreemem> escaped(PQescapeLiteral(handle(), text.data(), text.size()));
  if (!escaped) throw Error(Cause::usage, "a name is not valid UTF-8", "Run the command in a UTF-8 locale.");
  return escaped.get();
}

void Connection::begin_copy(const std::string& sql) {
  send(sql);
  receive_reply();
  if (PQresultStatus(next_result().get()) != PGRES_COPY_IN || PQsetnonblocking(handle(), 1) != 0) fail();
}

void Connection::flush() {
  for (int state = PQflush(handle()); state != 0; state = PQflush(handle())) {
    if (state < 0) fail();
    waiter_.wait(PQsocket(handle()), POLLIN | POLLOUT, kNoDeadline);
    if (PQconsumeInput(handle()) == 0) fail();
  }
}

void Connection::send_copy(std::string_view bytes) {
  // The server holds each message whole, so they should fit its cache.
  for (size_t start = 0; start < bytes.size(); start += kCopyMessageSize) {
    const std::string_view message = bytes.substr(start, kCopyMessageSize);
    if (PQputCopyData(handle(), message.data(), static_cast<int>(message.size())) != 1) fail();
    flush();
  }
}

Result Connection::end_copy() {
  if (PQputCopyEnd(handle(), nullptr) != 1) fail();
  flush();
  if (PQsetnonblocking(handle(), 0) != 0) fail();
  return last_result();
}

Result Connection::describe(const std::string& sql) {
  if (PQsendPrepare(handle(), "", sql.c_str(), 0, nullptr) == 0) fail();
  last_result();
  if (PQsendDescribePrepared(handle(), "") == 0) fail();
  return last_result();
}

}  // namespace tablehaul::postgres
