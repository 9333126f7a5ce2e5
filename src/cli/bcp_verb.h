#pragma once

#include "cli/command_line.h"

namespace tablehaul {

// Runs bcp's command line through copy, which is among `verbs`. Returns the exit code.
int run_bcp(std::span<const Verb> verbs, std::span<const std::string> arguments, const std::stop_token& stop);

}  // namespace tablehaul
