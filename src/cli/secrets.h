#pragma once

#include <optional>
#include <stop_token>
#include <string>

namespace tablehaul {

// A small file's content as UTF-8. A BOM is honoured.
std::string read_text_file(const std::string& path, size_t limit);

// Likewise for a file of one line, without its line break.
std::string read_secret_file(const std::string& path);

// Asks on the terminal, without echo. Returns nothing if standard error is not one.
std::optional<std::string> prompt_for_password(const std::string& account, const std::stop_token& stop);

}  // namespace tablehaul
