#pragma once

// What several options' values have in common. Each throws a usage error.

#include <string>

namespace tablehaul {

int whole_number(const std::string& text, int least, int most);
bool yes_or_no(const std::string& text);

// An unset shell variable must not turn a filtered copy into a whole one.
const std::string& not_blank(const std::string& text);

// NAME=VALUE, split at the first = outside [brackets]. `form` is shown if it is not one.
std::pair<std::string, std::string> name_and_value(std::string_view text, std::string_view form);

}  // namespace tablehaul
