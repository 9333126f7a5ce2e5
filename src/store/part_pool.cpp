#include "store/part_pool.h"

#include <algorithm>

#include "base/error.h"
#include "base/quantity.h"

namespace tablehaul {
namespace {

constexpr size_t kFirstSize = 8 * kMiB;
// Enough parts in flight to fill a fast link; more would only use memory.
constexpr size_t kUsualBytesInFlight = 8 * kFirstSize;

}  // namespace

size_t part_size(size_t index, size_t memory, PartLimits limits) {
  if (index >= limits.most - 1'300) return limits.largest;
  return std::max(kFirstSize,
                  std::min({kFirstSize << std::min<size_t>(index / 500, 16), memory / 2, limits.largest}));
}

PartPool::Lease PartPool::take(size_t size, const std::stop_token& stop) {
  const size_t limit = std::min(memory_, std::max({kUsualBytesInFlight, 4 * size, 2 * size * uploads}));
  std::unique_lock lock(mutex_);
  returned_.wait(lock, stop, [&] { return lent_bytes_ == 0 || lent_bytes_ + size <= limit; });
  throw_if_stopped(stop);
  if (size != kFirstSize) idle_.clear();
  auto buffer = std::make_unique<Buffer>();
  if (!idle_.empty()) {
    buffer->swap(idle_.back());
    idle_.pop_back();
  }
  buffer->clear();
  buffer->room(size);
  lent_bytes_ += size;
  lock.unlock();
  return {buffer.release(), [this, size](Buffer* used) {
            std::unique_ptr<Buffer> owned(used);
            const std::scoped_lock returning(mutex_);
            if (size == kFirstSize) idle_.push_back(std::move(*owned));
            owned.reset();
            lent_bytes_ -= size;
            returned_.notify_all();
          }};
}

}  // namespace tablehaul
