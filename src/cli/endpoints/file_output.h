#pragma once

// Turns a location into a file or a dataset to write.

#include "cli/options/options.h"

namespace tablehaul {

// The options with the defaults that the destination's name implies.
OutputOptions output_options(const Location& location, const Options& options);

std::unique_ptr<Destination> make_destination(const Location& location, const OutputOptions& output);

}  // namespace tablehaul
