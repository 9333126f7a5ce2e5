#pragma once

#include <map>
#include <mutex>

#include "base/buffer.h"

namespace tablehaul::parquet {

// Large buffers that pages have finished with. One thread often frees what another needs next, and malloc
// would then take fresh memory, which costs as much as unpacking into it.
class SpareBuffers {
 public:
  explicit SpareBuffers(size_t most_bytes) : room_(most_bytes) {}

  // Empties `buffer` and gives it room for `size` bytes.
  void prepare(Buffer& buffer, size_t size);

  // Leaves `buffer` empty and small.
  void take_back(Buffer& buffer);

 private:
  std::mutex mutex_;
  std::multimap<size_t, Buffer> by_capacity_;
  size_t room_;
};

}  // namespace tablehaul::parquet
