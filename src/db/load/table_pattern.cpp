#include "db/load/table_pattern.h"

#include <fmt/format.h>

namespace tablehaul::loading {

TablePattern::TablePattern(const std::vector<std::string>& parts) {
  if (parts.size() > 2) {
    throw Error(Cause::usage, "--into takes a table, or a schema and a table",
                "Name the database in the URL, and put a name that holds a dot in [brackets].");
  }
  for (const std::string& part : parts) {
    std::vector<std::string>& texts = parts_.emplace_back(1);
    for (std::string_view rest = part; !rest.empty(); rest.remove_prefix(1)) {
      const size_t close = rest.find('}');
      if (rest.starts_with("{{") || rest.starts_with("}}")) {
        rest.remove_prefix(1);
      } else if (rest[0] == '{' && close != std::string_view::npos && close > 1) {
        fields_.emplace_back(rest.substr(1, close - 1));
        texts.emplace_back();
        rest.remove_prefix(close);
        continue;
      } else if (rest[0] == '{' || rest[0] == '}') {
        throw Error(Cause::usage, fmt::format("--into has a stray brace in '{}'", part),
                    "Write a field as {name}, and double a brace that is part of the name.");
      }
      texts.back() += rest[0];
    }
  }
}

std::string TablePattern::escape(std::string_view name) {
  std::string escaped;
  for (const char c : name) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return escaped;
}

TableName TablePattern::name_for(std::span<const std::string_view> values) const {
  TableName name;
  size_t next = 0;
  for (const std::vector<std::string>& texts : parts_) {
    name.schema = std::exchange(name.table, texts.front());
    for (const std::string& text : std::span(texts).subspan(1))
      name.table.append(values[next++]).append(text);
  }
  return name;
}

}  // namespace tablehaul::loading
