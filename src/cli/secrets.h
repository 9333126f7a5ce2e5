#pragma once

#include <optional>
#include <stop_token>
#include <string>

namespace tablehaul {

// A file's content without its last line break, as UTF-8. A BOM is honoured.
std::string read_secret_file(const std::string& path);

// Asks on the terminal, without echo. Returns nothing if standard error is not one.
std::optional<std::string> prompt_for_password(const std::string& account, const std::stop_token& stop);

}  // namespace tablehaul
