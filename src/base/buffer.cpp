#include "base/buffer.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <limits>
#include <new>
#include <string>

#include "base/error.h"
#include "base/system.h"

namespace tablehaul {
namespace {

constexpr size_t kLargeBuffer = size_t{4} << 20;

std::atomic<size_t> heap_limit{std::numeric_limits<size_t>::max()};
std::atomic<size_t> heap_used{0};

Descriptor open_unnamed_file() {
  // Not /tmp, which is often memory itself.
  const std::string folder = environment("TMPDIR").value_or("/var/tmp");
  std::string path = folder + "/tablehaul-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot stage a large value in " + folder + " (set TMPDIR)", errno);
  ::unlink(path.c_str());
  return file;
}

}  // namespace

void Buffer::set_heap_limit(size_t bytes) {
  heap_limit = bytes;
  // With fixed thresholds malloc returns very large buffers to the system, and reuses the rest without page
  // faults.
  ::mallopt(M_MMAP_THRESHOLD, static_cast<int>(std::min(bytes / 16, 8 * kLargeBuffer)));
  ::mallopt(M_TRIM_THRESHOLD, static_cast<int>(std::min(bytes / 16, 8 * kLargeBuffer)));
}

size_t Buffer::heap_in_use() { return heap_used; }

Buffer::~Buffer() { release(); }

void Buffer::swap(Buffer& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(file_, other.file_);
}

void Buffer::release() {
  if (file_) {
    ::munmap(data_, capacity_ + kPadding);
  } else {
    std::free(data_);
    heap_used -= capacity_;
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
  Descriptor fresh = file_ ? Descriptor() : open_unnamed_file();
  const int fd = file_ ? file_.get() : fresh.get();
  // Reserving the blocks now turns a full disk into an error instead of a SIGBUS.
  if (const int failure = ::posix_fallocate(fd, 0, static_cast<off_t>(capacity + kPadding)); failure != 0) {
    throw system_error("cannot stage a large value on disk (set TMPDIR or raise --memory)", failure);
  }
  void* mapped = ::mmap(nullptr, capacity + kPadding, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (mapped == MAP_FAILED) throw system_error("cannot map a large value", errno);
  if (fresh && size_ > 0) std::memcpy(mapped, data_, size_);
  release();
  if (fresh) file_ = std::move(fresh);
  data_ = static_cast<char*>(mapped);
  capacity_ = capacity;
}

}  // namespace tablehaul
