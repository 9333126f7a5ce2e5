#include "db/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {
namespace {

constexpr std::array<std::string_view, 5> kIsolationNames{"snapshot", "read-committed", "repeatable-read",
                                                          "serializable", "read-uncommitted"};

}  // namespace

Isolation parse_isolation(std::string_view name) {
  std::string spelled = to_lower(name) == "nolock" ? "read-uncommitted" : std::string(name);
  std::ranges::replace_if(spelled, [](char c) { return c == ' ' || c == '_'; }, '-');
  return static_cast<Isolation>(choose("isolation level", spelled, kIsolationNames));
}

std::string_view name_of(Isolation isolation) { return kIsolationNames.at(static_cast<size_t>(isolation)); }

std::string sql_of(Isolation isolation) {
  std::string words(name_of(isolation));
  for (char& c : words) c = c == '-' ? ' ' : static_cast<char>(std::toupper(c));
  return words;
}

std::vector<std::string> split_names(std::string_view text, char separator) {
  std::vector<std::string> names;
  for (std::string_view rest = text;; rest.remove_prefix(1)) {
    std::optional<std::string> name = take_item(rest, separator, "[]\"\"``");
    // Only a schema may be left out, as in sales..orders.
    if (!name || (name->empty() && (separator != '.' || names.empty() || rest.empty()))) {
      throw Error(Cause::usage, fmt::format("cannot read the names in '{}'", text),
                  "Put a name that holds punctuation in [brackets], and double any ] inside it.");
    }
    names.push_back(*std::move(name));
    if (rest.empty()) return names;
  }
}

std::string Quoting::name(std::string_view text) const {
  return text.empty() ? "" : enclose(text, open, close);
}

std::string Quoting::names(std::span<const std::string> list, std::string_view separator) const {
  std::string joined;
  for (size_t i = 0; i < list.size(); ++i) joined.append(i == 0 ? "" : separator).append(name(list[i]));
  return joined;
}

Selection narrowed(Selection selection, const std::string& condition) {
  if (condition.empty()) return selection;
  // The line break ends a trailing comment.
  selection.where =
      selection.where.empty() ? condition : fmt::format("({}\n) AND ({})", selection.where, condition);
  return selection;
}

std::string select_statement(const Selection& selection, Quoting quoting, std::string select_list) {
  if (select_list.empty())
    select_list = selection.columns.empty() ? "*" : quoting.names(selection.columns, ", ");
  std::string statement = fmt::format("SELECT {} FROM {}", select_list, quoting.names(selection.table, "."));
  if (selection.where.empty()) return statement;
  // The line break ends a trailing comment before the parenthesis.
  return fmt::format("{} WHERE ({}{})", statement, selection.where,
                     selection.where.contains("--") ? "\n" : "");
}

}  // namespace tablehaul
