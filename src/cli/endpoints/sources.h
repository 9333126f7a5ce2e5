#pragma once

// Turns any endpoint into a source.

#include "cli/endpoints/databases.h"

namespace tablehaul {

// It may prompt for a password and list files, but reads no rows yet.
std::unique_ptr<Source> make_source(const std::string& endpoint, const Options& options,
                                    const SourceContext& context, const std::stop_token& stop);

// Whether any option says how files are written.
bool has_input_options(const InputOptions& input);

}  // namespace tablehaul
