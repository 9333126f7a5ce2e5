#pragma once

#include <algorithm>
#include <cstddef>

#include "base/quantity.h"

namespace tablehaul {

// How --memory and --threads are shared out. Each share has an owner that waits when it is used up.
struct MemoryBudget {
  static constexpr size_t kDefault = 512 * kMiB;
  static constexpr size_t kUsualChunk = kMiB;
  static constexpr size_t kProgram = 24 * kMiB;  // its own code and libraries

  size_t total = kDefault;
  unsigned threads = 1;
  bool makes_row_groups = false;  // each chunk becomes a Parquet row group, so it must be far larger
  size_t columns = 1;

  // A source stops filling a chunk at this size. A wide table's are larger, so that they still have many
  // rows.
  size_t chunk() const {
    if (makes_row_groups)
      return std::min({std::max(16 * kMiB, columns * 96 * kKiB), (total - kProgram) / 12, 256 * kMiB});
    return std::max(kUsualChunk, std::min({columns * 8 * kKiB, total / 128, 16 * kMiB}));
  }

  // Parts on their way to an object store, and ranges on their way from one.
  size_t uploads() const { return total / 4; }
  size_t downloads() const { return total / 16; }
  // Rows that wait for their table's turn, instead of uploads. Many small buffers waste much.
  size_t waiting_rows() const { return (total - 32 * kMiB) / 5; }
  // A compressor's own workers.
  size_t codec() const { return total / 8; }
  // All Buffers. The rest is the codec's, and the program's.
  size_t heap() const { return total - codec() - kProgram; }
  // Chunks in the ring, as read. Converting one takes up to eight times that as text, and twice as a row
  // group.
  size_t chunks() const { return makes_row_groups ? (total - kProgram) / 4 : total / 24; }
  // One lane more than threads, since one is mostly waiting for the source or the destination.
  size_t lanes() const {
    // Each column of a row group also has an encoder, with its dictionary.
    const size_t most =
        makes_row_groups ? (total - kProgram) / (2 * chunk() + columns * 24 * kKiB) : SIZE_MAX;
    return threads == 1 ? 1 : std::min({size_t{threads} + 1, chunks() / chunk(), std::max<size_t>(most, 1)});
  }
};

}  // namespace tablehaul
