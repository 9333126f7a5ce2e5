#pragma once

#include "bytes/input.h"
#include "format/records.h"
#include "warehouse/teradata/scripts.h"

namespace tablehaul::teradata {

// Runs the export into a FIFO, and gives its bytes. They end only once the program has succeeded and has said
// how many rows there were, which `rows` then holds. Destroying it earlier ends the program.
std::unique_ptr<Input> start_export(const Settings& settings, Export job, uint64_t& rows, Note note,
                                    const std::stop_token& stop);

}  // namespace tablehaul::teradata
