#include "warehouse/teradata/settings.h"

#include <fmt/format.h>

#include <array>

#include "base/child_process.h"
#include "base/error.h"
#include "base/url.h"

namespace tablehaul::teradata {

std::string Settings::describe() const { return fmt::format("teradata://{}@{}/{}", user, host, database); }

Settings parse_endpoint(std::string_view url) {
  const DatabaseUrl parsed = parse_database_url(url);
  Settings settings{
      .host = parsed.address, .database = parsed.database, .user = parsed.user, .password = parsed.password};
  if (settings.host.empty() || settings.user.empty())
    throw Error(Cause::usage, "a Teradata endpoint is teradata://user@host/database");
  for (const auto& [name, value] : parsed.settings) {
    if (name == "tool") {
      settings.tool =
          choose("tool", value, std::array<std::string_view, 2>{"fexp", "tbuild"}) == 0 ? "fexp" : "tbuild";
    } else if (name == "program") {
      settings.program = value;
    } else if (name == "sessions" && parse_unsigned(value) > uint64_t{0} && value.size() < 5) {
      settings.sessions = static_cast<unsigned>(parse_unsigned(value).value_or(0));
    } else if (name == "log_table") {
      settings.log_table = value;
    } else if (name == "logmech") {
      settings.mechanism = value;
    } else if (name == "encrypt" && parse_boolean(value)) {
      settings.encrypts = parse_boolean(value) == true;
    } else if (name == "password") {
      settings.password = value;
    } else {
      throw Error(Cause::usage, "a setting of the Teradata endpoint is not known, or has a wrong value",
                  "They are tool, program, sessions, log_table, logmech and encrypt.");
    }
  }
  // These two cannot be quoted in a script.
  for (const std::string& word : {settings.host, settings.mechanism}) {
    if (to_lower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos)
      throw Error(Cause::usage,
                  "a Teradata host or logmech has only letters, digits, dots, colons and hyphens");
  }
  if (settings.tool.empty())
    settings.tool = settings.program.ends_with("tbuild") ||
                            (settings.program.empty() && !is_installed("fexp") && is_installed("tbuild"))
                        ? "tbuild"
                        : "fexp";
  if (settings.program.empty()) settings.program = settings.tool;
  return settings;
}

}  // namespace tablehaul::teradata
