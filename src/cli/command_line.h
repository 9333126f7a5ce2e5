#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "cli/options/options.h"

namespace tablehaul {

inline constexpr std::string_view kSummary =
    "Moves whole tables between databases, flat files and object stores.";

struct Verb {
  std::string_view name;
  std::string_view help;
  std::vector<std::pair<std::string, std::string>> operands;  // name and help
  std::string_view examples;
  // Returns the exit code. It reports its own failures.
  int (*run)(const Options& options, const std::stop_token& stop);
  bool takes_more_operands = false;

  bool takes(const OptionGroup& group) const { return group.verbs.contains(name); }
};

struct Command {
  const Verb* verb;
  Options options;
};

// Returns nothing if it has answered by itself, as for --help. Wrong usage throws.
std::optional<Command> parse_command_line(std::span<const Verb> verbs, std::vector<std::string> arguments);

}  // namespace tablehaul
