#pragma once

// Room on disk for a value that is too large for memory.

#include <cstddef>

#include "base/handle.h"

namespace tablehaul {

// It has no name, so it vanishes even if we are killed.
Descriptor open_scratch_file();

// Grows the file to `size`, and maps all of it. Pages do not stay resident: they are handed back to the
// system's cache every few milliseconds, so a scheduler that watches our size sees only the budget.
char* map_scratch_file(const Descriptor& file, size_t size);
void unmap_scratch_file(char* start);

}  // namespace tablehaul
