#pragma once

#include "cli/options/options.h"
#include "warehouse/redshift/destination.h"

namespace tablehaul {

// For a redshift:// destination. It may prompt for a password, but does not connect yet.
redshift::StagedLoad make_staged_load(const Options& given, const std::stop_token& stop);

}  // namespace tablehaul
