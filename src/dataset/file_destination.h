#pragma once

#include "dataset/output_options.h"
#include "store/store.h"

namespace tablehaul {

// One file, which gets its name only when it is whole.
std::unique_ptr<Destination> make_file_destination(Location file, OutputOptions options);

}  // namespace tablehaul
