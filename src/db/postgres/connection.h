#pragma once

#include <libpq-fe.h>

#include <string>
#include <vector>

#include "db/postgres/settings.h"
#include "net/steps.h"
#include "net/waiter.h"

namespace tablehaul::postgres {

using Result = Handle<PGresult, PQclear>;

// A libpq connection whose every wait can be stopped.
class Connection {
 public:
  Connection(Settings settings, const std::stop_token& stop, const StepReport& report);

  // Cancels a statement that is still running.
  ~Connection();

  PGconn* handle() const { return connection_.get(); }
  void obey(const std::stop_token& stop) { waiter_.obey(stop); }

  // Sends statements; `next_result` then gives their results, and nothing after the last. An error throws.
  void send(const std::string& sql);
  Result next_result();

  // Runs statements and returns the last result.
  Result run(const std::string& sql);

  // After a statement has failed: takes what is left of its results.
  void drain() { last_result(); }

  // Likewise as text, with NULL as empty text.
  std::vector<std::vector<std::string>> query(const std::string& sql);
  std::string literal(std::string_view text) const;

  // COPY … FROM STDIN.
  void begin_copy(const std::string& sql);
  void send_copy(std::string_view bytes);
  Result end_copy();

  // The columns that a statement would return.
  Result describe(const std::string& sql);

  // Waits until the server has sent more rows.
  void receive();

  [[noreturn]] void fail() const;

 private:
  bool connect(const Settings& settings);
  Result last_result();
  void flush();
  void receive_reply();

  Waiter waiter_;
  Handle<PGconn, PQfinish> connection_;
};

}  // namespace tablehaul::postgres
