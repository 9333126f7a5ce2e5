#include "cli/options/option_values.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace tablehaul {

int whole_number(const std::string& text, int least, int most) {
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || std::cmp_less(*number, least) || std::cmp_greater(*number, most)) {
    throw Error(Cause::usage, fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return static_cast<int>(*number);
}

bool yes_or_no(const std::string& text) {
  const std::optional<bool> answer = parse_boolean(text);
  if (!answer) throw Error(Cause::usage, fmt::format("'{}' is neither yes nor no", text));
  return *answer;
}

const std::string& not_blank(const std::string& text) {
  if (trim(text).empty()) throw Error(Cause::usage, "the value is empty");
  return text;
}

std::pair<std::string, std::string> name_and_value(std::string_view text, std::string_view form) {
  const size_t equals = text.find('=', text.starts_with('[') ? text.find(']') : 0);
  std::string_view before = text.substr(0, equals);
  const std::string name = take_item(before, '=', "[]").value_or("");
  if (name.empty() || equals == std::string_view::npos)
    throw Error(Cause::usage, fmt::format("write it as {}", form));
  return {name, std::string(text.substr(equals + 1))};
}

}  // namespace tablehaul
