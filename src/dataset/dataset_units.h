#pragma once

// A run that several processes may share has its plan's id as the RUN of dataset_folder.h. The plan's maker
// writes the marker, each unit its own parts, and any process the manifest. Parts outlast a failure of the
// run.

#include "dataset/dataset_folder.h"

namespace tablehaul {

struct DatasetUnit {
  std::string run;
  size_t index = 0;
  // Takes the place of the commit. The parts stay unless it returns false.
  std::function<bool(const Manifest&)> hand_over;
};
std::unique_ptr<Destination> make_dataset_unit(Location folder, OutputOptions options, DatasetUnit unit);

// Steps 3 and 4, unless another process was first. `whole` has only the plan, the consistency and any
// watermark.
void commit_units(const Location& folder, const OutputOptions& options, const Manifest& whole,
                  std::span<const Manifest> units);

// If the run's marker is among the folder's `objects`: does step 4 if it was committed, or else removes its
// parts.
void finish_or_undo_units(const Location& folder, const OutputOptions& options, const std::string& run,
                          DatasetFolder::Listing objects, const std::stop_token& stop);

}  // namespace tablehaul
