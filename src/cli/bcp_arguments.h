#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tablehaul {

// bcp's command line, as typed.
struct BcpArguments {
  std::string object;     // a table, or a query
  std::string direction;  // in, out, queryout or format
  std::string file;
  std::map<char, std::string> flags;
  std::vector<std::string> own_options;  // tablehaul's, which start with --

  bool has(char flag) const { return flags.contains(flag); }
  std::string value(char flag, const std::string& otherwise = "") const {
    return has(flag) ? flags.at(flag) : otherwise;
  }

  // The parts of the table's name.
  std::vector<std::string> table() const;

  // As an ADO.NET connection string, without the password.
  std::string endpoint() const;

  // The same job as arguments of copy, but for what only the table can tell.
  std::vector<std::string> for_copy() const;

  std::string format() const;
  std::string terminator(char flag) const;  // -t or -r, in UTF-8
  std::optional<std::string> encoding() const;
};

// Refuses by name a flag that cannot be honoured.
BcpArguments parse_bcp_arguments(std::span<const std::string> arguments);

// Stars out the value of -P where `ps` would show it.
void hide_bcp_password(std::span<char*> arguments);

}  // namespace tablehaul
