#pragma once

#include "pipeline/destination.h"
#include "pipeline/record_screen.h"
#include "pipeline/ring.h"

namespace tablehaul {

// Takes chunks from the reader through the record rules to the writer. The rows that any of the three turns
// away go to `rejects`, in their order.
std::unique_ptr<Lane> make_copy_lane(Reader& reader, RecordScreen screen, Writer& writer, size_t chunk_size,
                                     Rejects& rejects, Tally& tally);

}  // namespace tablehaul
