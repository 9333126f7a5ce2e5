#pragma once

// Turns --for, --into and --location into an audience.

#include "cli/options/options.h"
#include "dataset/audience.h"
#include "store/store.h"

namespace tablehaul {

// Refuses the options that mean nothing without --for.
void check_warehouse_options(const Options& options);

// For the files in `folder` below `root`. `is_dataset` says that they are its parts.
warehouse::Placement placement_for(const Options& options, const Location& root, const std::string& folder,
                                   bool is_dataset);

std::shared_ptr<const Audience> audience_for(const Options& options, warehouse::Placement place);

// What the user still has to fill in, if the script cannot tell where the files will be.
std::optional<std::string> note_on_location(const Options& options, const Location& root);

// The name of the table in `folder` below `root`.
std::string table_in(const Location& root, const std::string& folder);

}  // namespace tablehaul
