#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.h"

namespace tablehaul {

// Bytes that are read once, from start to end: a file, a pipe, or a decoder over another Input.
class Input {
 public:
  virtual ~Input() = default;

  // Adds `size` bytes to `out`, or fewer at the end. Returns how many.
  size_t read(Buffer& out, size_t size);

  // For an Input over another: waits for at least one byte, and returns 0 only at the end.
  size_t read_some(std::span<char> into);

  // At least the next `size` bytes, or all that are left. They stay unread.
  std::string_view peek(size_t size);
  void skip(size_t size) { position_ += size; }  // of those peeked

 private:
  // Waits for at least one byte. Returns 0 only at a proper end.
  virtual size_t produce(std::span<char> into) = 0;

  size_t fill(Buffer& out, size_t size);

  Buffer peeked_;
  size_t position_ = 0;
  bool has_ended_ = false;
};

class BytesInput final : public Input {
 public:
  explicit BytesInput(std::string_view bytes) : rest_(bytes) {}

 private:
  size_t produce(std::span<char> into) override {
    const size_t count = rest_.copy(into.data(), into.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

}  // namespace tablehaul
