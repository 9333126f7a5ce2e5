#pragma once

#include "cli/options/options.h"

namespace tablehaul {

// For inspect --write-format-file. `schema` is what inspect has found.
void make_format_file(const Options& options, const Schema& schema, const std::stop_token& stop);

}  // namespace tablehaul
