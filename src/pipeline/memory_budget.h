#pragma once

#include <algorithm>
#include <cstddef>

#include "base/quantity.h"

namespace tablehaul {

// How --memory and --threads are shared out. Each share has an owner that waits when it is used up.
struct MemoryBudget {
  static constexpr size_t kDefault = 512 * kMiB;
  // A source stops filling a chunk at this size.
  static constexpr size_t kChunkBytes = kMiB;

  size_t total = kDefault;
  unsigned threads = 1;

  // Parts on their way to an object store.
  size_t uploads() const { return total / 4; }
  // A compressor's own workers.
  size_t codec() const { return total / 8; }
  // All Buffers. The rest is the codec's, and the program's own code and libraries.
  size_t heap() const { return total - codec() - 24 * kMiB; }
  // Chunks in the ring, as read. A chunk takes up to eight times that while it is converted.
  size_t chunks() const { return total / 24; }

  // One lane more than threads, since one is mostly waiting for the source or the destination.
  size_t lanes() const { return threads == 1 ? 1 : std::min<size_t>(threads + 1, chunks() / kChunkBytes); }
};

}  // namespace tablehaul
