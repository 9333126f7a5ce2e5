#pragma once

// What the program can print about its own verbs and options. `make docs` and `make install` store it.

#include <span>
#include <string_view>

#include "cli/command_line.h"

namespace tablehaul {

void print_options_page();
void print_man_page(std::span<const Verb> verbs);

void print_bash_completion(std::span<const Verb> verbs);
void print_zsh_completion(std::span<const Verb> verbs);
void print_fish_completion(std::span<const Verb> verbs);

// With a backslash before each of the special characters.
inline std::string backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) escaped.append(special.contains(c) ? "\\" : "").push_back(c);
  return escaped;
}

}  // namespace tablehaul
