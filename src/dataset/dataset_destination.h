#pragma once

// A folder of parts, which exists as a dataset once its manifest does.
//
//   1. _unfinished-RUN           says that parts named for RUN belong to no dataset yet
//   2. part-RUN-UNIT-NUMBER.*    names that no other run uses, so old data is never touched
//   3. _manifest.json            the commit, on condition that the manifest is as step 1 found it
//   4. remove every part that the new manifest does not list, then the markers
//
// A run that fails removes its own parts. After one that is killed, its marker lets the next run tell
// those parts from someone's data.

#include "dataset/manifest.h"
#include "store/store.h"

namespace tablehaul {

std::unique_ptr<Destination> make_dataset_destination(Location folder, OutputOptions options);

// A run that other processes may share has its plan's id as RUN. Its maker writes the marker, and its parts
// outlast a failure.
struct DatasetUnit {
  std::string run;
  size_t index = 0;
  // Takes the place of the commit. The parts stay unless it returns false.
  std::function<bool(const Manifest&)> hand_over;
};
std::unique_ptr<Destination> make_dataset_unit(Location folder, OutputOptions options, DatasetUnit unit);

// Steps 3 and 4 for such a run. `whole` has only the plan, the consistency and any watermark.
void commit_dataset(Location folder, OutputOptions options, const Manifest& whole,
                    std::span<const Manifest> units);

// Step 4 alone, after a run that was killed before it got there.
void tidy_dataset(Location folder, OutputOptions options, Manifest manifest);

// The manifest in the folder, if there is one.
std::optional<Manifest> read_manifest(const Location& folder, const std::stop_token& stop);

}  // namespace tablehaul
