#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "base/buffer.h"

namespace tablehaul {

struct PartLimits {
  size_t most;
  size_t largest;
};

// The size of part `index` (from 0) of an object whose size is not known ahead. Parts double every 500 while
// two fit in `memory`. The last 1,300 are as large as can be, which reaches 5 TiB whatever the memory; Buffer
// stages those on disk.
size_t part_size(size_t index, size_t memory, PartLimits limits);

// The buffers that all uploads to a store share. Waiting for one is what holds the ring back.
class PartPool {
 public:
  // Gives the buffer back when the last copy goes.
  using Lease = std::shared_ptr<Buffer>;

  explicit PartPool(size_t memory) : memory_(memory) {}

  std::atomic<size_t> uploads{0};  // that are open

  size_t memory() const { return memory_; }

  // An empty buffer with room for `size` bytes.
  Lease take(size_t size, const std::stop_token& stop);

 private:
  size_t memory_;
  std::mutex mutex_;
  std::condition_variable_any returned_;
  size_t lent_bytes_ = 0;
  std::vector<Buffer> idle_;  // all of the first size
};

}  // namespace tablehaul
