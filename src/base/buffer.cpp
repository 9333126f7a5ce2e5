#include "base/buffer.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

#include "base/scratch_file.h"

namespace tablehaul {
namespace {

constexpr size_t kLargeBuffer = size_t{4} << 20;

std::atomic<size_t> heap_limit{std::numeric_limits<size_t>::max()};
std::atomic<size_t> heap_used{0};

}  // namespace

void Buffer::set_heap_limit(size_t bytes) {
  heap_limit = bytes;
  // With fixed thresholds malloc returns very large buffers to the system, and reuses the rest without page
  // faults.
  ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(std::min(bytes / 16, 8 * kLargeBuffer)));
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min(bytes / 6, 16 * kLargeBuffer)));
}

size_t Buffer::heap_in_use() { return heap_used; }

void Buffer::release() {
  if (file_) {
    unmap_scratch_file(data_);
  } else {
    std::free(data_);
    if (capacity_ > 0) heap_used -= capacity_;
  }
}

void Buffer::grow(size_t needed) {
  const size_t capacity = std::max(needed, capacity_ + capacity_ / 2);
  const size_t added = capacity - capacity_;
  if (file_ || (capacity >= kLargeBuffer && heap_used + added > heap_limit)) {
    grow_on_disk(capacity);
    return;
  }
  void* grown = std::realloc(data_, capacity + kPadding);
  if (grown == nullptr) throw std::bad_alloc();
  heap_used += added;
  // Touching a large buffer for the first time is otherwise mostly page faults.
  if (capacity >= kLargeBuffer) {
    const size_t in_page = reinterpret_cast<uintptr_t>(grown) % 4096;
    ::madvise(static_cast<char*>(grown) - in_page, capacity + kPadding + in_page, MADV_HUGEPAGE);
  }
  data_ = static_cast<char*>(grown);
  capacity_ = capacity;
}

void Buffer::grow_on_disk(size_t capacity) {
  Descriptor fresh = file_ ? Descriptor() : open_scratch_file();
  char* mapped = map_scratch_file(file_ ? file_ : fresh, capacity + kPadding);
  if (fresh && size_ > 0) std::memcpy(mapped, data_, size_);
  release();
  if (fresh) file_ = std::move(fresh);
  data_ = mapped;
  capacity_ = capacity;
}

}  // namespace tablehaul
