#pragma once

// What the verbs that move data say, and where. `summary` is what --json will print.

#include "cli/console/report.h"
#include "cli/options/options.h"

namespace tablehaul {

bool writes_to_standard_output(const Options& options);

// False under --quiet, and where a progress line would get among the data or the JSON.
bool shows_progress(const Options& options);

void add_note(const Options& options, const std::string& text, Json& summary);

// Under --json: on standard output, or on standard error if data goes there.
void print_summary(const Options& options, const Json& summary);

}  // namespace tablehaul
