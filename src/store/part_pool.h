#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "base/buffer.h"

namespace tablehaul {

// The size of part `index` (from 0) of a multipart upload, for an object whose size is not known ahead.
// Parts double every 500 while two fit in `memory`. The last 1,300 of S3's 10,000 take 4 GiB each, which
// reaches its limit of 5 TiB whatever the memory; Buffer stages those on disk.
size_t part_size(size_t index, size_t memory);

// The buffers that all uploads to a store share. Waiting for one is what holds the ring back.
class PartPool {
 public:
  // Gives the buffer back when the last copy goes.
  using Lease = std::shared_ptr<Buffer>;

  explicit PartPool(size_t memory) : memory_(memory) {}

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
