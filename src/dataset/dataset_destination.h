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

#include "dataset/output_options.h"
#include "store/store.h"

namespace tablehaul {

std::unique_ptr<Destination> make_dataset_destination(Location folder, OutputOptions options);

}  // namespace tablehaul
