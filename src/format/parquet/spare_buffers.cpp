#include "format/parquet/spare_buffers.h"

#include "base/quantity.h"

namespace tablehaul::parquet {
namespace {

constexpr size_t kSmallest = 128 * kKiB;

}  // namespace

void SpareBuffers::prepare(Buffer& buffer, size_t size) {
  buffer.clear();
  if (size < kSmallest) return;
  const std::scoped_lock lock(mutex_);
  if (const auto spare = by_capacity_.lower_bound(size);
      spare != by_capacity_.end() && spare->first <= 2 * size) {
    room_ += spare->first;
    buffer = std::move(by_capacity_.extract(spare).mapped());
  } else {
    buffer.room(size + std::min(size / 16, kMiB));  // so that the column's next page fits too
  }
}

void SpareBuffers::take_back(Buffer& buffer) {
  buffer.clear();
  if (buffer.capacity() == 0) return;
  Buffer used = std::exchange(buffer, Buffer());
  if (used.capacity() < kSmallest) return;
  const std::scoped_lock lock(mutex_);
  if (used.capacity() > room_) return;
  room_ -= used.capacity();
  by_capacity_.emplace(used.capacity(), std::move(used));
}

}  // namespace tablehaul::parquet
