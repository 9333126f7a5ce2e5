#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/handle.h"

namespace tablehaul {

// Growable bytes that are never zeroed, for all bulk data.
//
// kPadding bytes past the reserved room may always be read and overwritten, so inner loops move whole
// vectors and need no tail. All buffers count against one heap limit. A large buffer that would pass it
// lives in an unnamed temporary file instead, which is how a value larger than --memory gets through.
class Buffer {
 public:
  static constexpr size_t kPadding = 128;

  static void set_heap_limit(size_t bytes);
  static size_t heap_in_use();

  Buffer() { grow(0); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) release();
  }

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  template <class T>
  T* as() {
    return reinterpret_cast<T*>(data_);
  }
  template <class T>
  const T* as() const {
    return reinterpret_cast<const T*>(data_);
  }

  // Makes room for `bytes` more and returns where they go; `set_end` then keeps what was written.
  char* room(size_t bytes) {
    if (bytes > capacity_ - size_) [[unlikely]] {
      grow(size_ + bytes);
    }
    return data_ + size_;
  }
  void set_end(const char* end) { size_ = static_cast<size_t>(end - data_); }

  // Forgets the contents and holds `count` unset values instead.
  template <class T = char>
  T* reset(size_t count) {
    size_ = 0;
    room(count * sizeof(T));
    size_ = count * sizeof(T);
    return as<T>();
  }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void set_size(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(file_, other.file_);
  }

 private:
  void grow(size_t needed);
  void grow_on_disk(size_t capacity);
  void release();

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Descriptor file_;
};

// Copies between two Buffers, overrunning into their padding so that short values take no branch.
inline char* copy_padded(char* out, const char* in, size_t size) {
  constexpr size_t kStep = 32;
  std::memcpy(out, in, kStep);
  if (size > kStep) {
    std::memcpy(out + kStep, in + kStep, 3 * kStep);
    if (size > 4 * kStep) std::memcpy(out + 4 * kStep, in + 4 * kStep, size - 4 * kStep);
  }
  return out + size;
}

// Unaligned little-endian access.
template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
void store(char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

}  // namespace tablehaul
