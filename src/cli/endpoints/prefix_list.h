#pragma once

#include "cli/options/options.h"

namespace tablehaul {

// What the operands of manifest name: each a folder in S3, or a file of table,prefix rows.
std::vector<sct::Prefix> find_prefixes(const Options& options, const Locator& locate,
                                       const std::stop_token& stop);

}  // namespace tablehaul
