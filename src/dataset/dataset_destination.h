#pragma once

#include "dataset/manifest.h"

namespace tablehaul {

// A dataset that one process writes and commits, by the steps in dataset_folder.h.
std::unique_ptr<Destination> make_dataset_destination(Location folder, OutputOptions options);

}  // namespace tablehaul
