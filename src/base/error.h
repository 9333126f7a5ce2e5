#pragma once

#include <cstdint>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace tablehaul {

// What kind of thing went wrong. `doctor` and the JSON summary report it by name.
enum class Cause : uint8_t {
  usage,
  dns,
  tcp,
  tls,
  login,
  permission,
  missing,
  conflict,
  value,
  protocol,
  server,
  io,
  interrupted,
};

std::string_view name_of(Cause cause);

// The one exception type: what failed and where, what the user can do, and whether a retry can help.
class Error : public std::runtime_error {
 public:
  enum class Retry : uint8_t { never, may_help };

  Error(Cause cause, const std::string& message, std::string remedy = {}, Retry retry = Retry::never)
      : std::runtime_error(message), cause_(cause), remedy_(std::move(remedy)), retry_(retry) {}

  Cause cause() const { return cause_; }
  const std::string& remedy() const { return remedy_; }
  bool retry_may_help() const { return retry_ == Retry::may_help; }

  // Lines that follow the message, such as each of many faults.
  const std::vector<std::string>& details() const { return details_; }
  Error with_details(std::vector<std::string> lines) && {
    details_ = std::move(lines);
    return *this;
  }

 private:
  std::vector<std::string> details_;
  Cause cause_;
  std::string remedy_;
  Retry retry_;
};

// The error for a failed system call; `action` reads like "cannot write out.csv".
Error system_error(std::string_view action, int error_number);

void throw_if_stopped(const std::stop_token& stop);

}  // namespace tablehaul
