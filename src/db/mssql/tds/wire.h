#pragma once

// Small pieces of the TDS encoding that several messages share.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/error.h"

namespace tablehaul::tds {

Error malformed(std::string_view what);

// UTF-8 to the bytes of UTF-16LE, and back.
std::string to_utf16(std::string_view text);
std::string from_utf16(std::string_view bytes);

template <class T>
void append_number(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Reads little-endian numbers and strings. Running out of bytes is a malformed reply.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // The bytes are valid until the next call.
  virtual std::string_view take(size_t size) = 0;

  template <class T>
  T number() {
    return load<T>(take(sizeof(T)).data());
  }

  // Bytes, or UTF-16 text, after their count.
  template <class Count>
  std::string_view counted_bytes() {
    return take(number<Count>());
  }
  template <class Count>
  std::string text() {
    return from_utf16(take(size_t{2} * number<Count>()));
  }
};

class MemoryCursor final : public Cursor {
 public:
  explicit MemoryCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t size) override {
    if (size > rest_.size()) throw malformed("a field is longer than its token");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace tablehaul::tds
