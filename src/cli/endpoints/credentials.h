#pragma once

#include <stop_token>

#include "cli/options/options.h"

namespace tablehaul {

// Where one endpoint's secrets may come from.
struct Secrets {
  const Options& options;
  bool is_destination = false;
  bool takes_plain_ones = true;  // those without "into" in their names

  std::string token_file() const;
  std::optional<std::string> token() const;
  std::optional<std::string> password() const;
};

// Asks at the terminal, and remembers the answer.
std::optional<std::string> prompt_once(const std::string& account, const std::stop_token& stop);

}  // namespace tablehaul
