#pragma once

#include "cli/options/options.h"
#include "job/verify.h"

namespace tablehaul {

// Compares the two ends of the copy that these options describe.
Verdict verify_copy(const Options& options, const std::stop_token& stop);

// Compares the dataset at the first endpoint with its own manifest.
Verdict verify_dataset(const Options& options, const std::stop_token& stop);

}  // namespace tablehaul
