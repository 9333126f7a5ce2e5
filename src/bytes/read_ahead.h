#pragma once

#include <memory>

#include "bytes/input.h"

namespace tablehaul {

// Reads `input` on a thread of its own, a little ahead, so that unpacking overlaps the finding of rows, which
// is serial too. A failure arrives in its place among the bytes. Destroying it waits for one read of `input`,
// which must therefore not be a pipe.
std::unique_ptr<Input> read_ahead(std::unique_ptr<Input> input);

}  // namespace tablehaul
