#pragma once

#include "dataset/manifest.h"
#include "store/store.h"

namespace tablehaul {

// One file, which gets its name only when it is whole.
std::unique_ptr<Destination> make_file_destination(Location file, OutputOptions options);

// A whole file that is not committed yet.
struct HeldFile {
  std::unique_ptr<Upload> upload;
  std::optional<Manifest> table;  // what it holds, without any parts
};

// For a caller that has more to do before the file appears.
std::unique_ptr<Destination> make_held_file_destination(Location file, OutputOptions options,
                                                        Precondition precondition, HeldFile& held);

}  // namespace tablehaul
