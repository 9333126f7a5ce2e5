#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tablehaul::teradata {

struct Settings {
  std::string host;  // the TDP id
  std::string database;
  std::string user;
  std::optional<std::string> password;
  std::string mechanism;  // such as LDAP
  std::string tool;       // fexp or tbuild
  std::string program;    // its path
  unsigned sessions = 4;
  std::string log_table;
  bool encrypts = true;

  // As a URL without secrets.
  std::string describe() const;
};

// Without a choice, the tool is fexp if that is installed, and otherwise tbuild.
Settings parse_endpoint(std::string_view url);

}  // namespace tablehaul::teradata
