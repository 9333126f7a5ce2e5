#include "db/mssql/connection_string.h"

#include "base/error.h"
#include "base/text.h"

namespace tablehaul::mssql {

NamedValues split_connection_string(std::string_view text) {
  NamedValues settings;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    if (text[0] == ';') {
      text.remove_prefix(1);
      continue;
    }
    const size_t equals = text.find_first_of("=;");
    std::optional<std::string> value;
    const std::string name(trim(text.substr(0, equals)));
    if (equals != std::string_view::npos && text[equals] == '=') {
      text.remove_prefix(equals + 1);
      value = take_item(text, ';', "{}\"\"''");
    }
    if (!value) {
      throw Error(Cause::usage, "the connection string is not a list of name=value",
                  "Put a value that holds a semicolon in {braces}, and double any } inside it.");
    }
    settings.emplace_back(name, *std::move(value));
  }
  return settings;
}

}  // namespace tablehaul::mssql
