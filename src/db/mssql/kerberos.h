#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tablehaul::mssql {

// The client's side of a Kerberos exchange, with the user's ticket cache or client keytab.
class KerberosExchange {
 public:
  // `service` is a principal such as "MSSQLSvc/db1.example.com:1433".
  explicit KerberosExchange(std::string service);
  ~KerberosExchange();

  // Takes the server's token (none at first) and returns ours, which is empty when there is nothing to send.
  std::string step(std::string_view from_server);

  // Whether the server has proved its identity too.
  bool is_complete() const { return is_complete_; }

 private:
  struct State;

  std::string service_;
  std::unique_ptr<State> state_;
  bool is_complete_ = false;
};

}  // namespace tablehaul::mssql
