#pragma once

#include <span>
#include <string_view>

namespace tablehaul {

// Bytes in both directions: a socket, TLS over another stream, or recorded bytes in a test.
class Stream {
 public:
  virtual ~Stream() = default;

  // Waits for at least one byte. Returns 0 when the other side has closed.
  virtual size_t read(std::span<char> into) = 0;
  virtual void write(std::string_view bytes) = 0;
};

}  // namespace tablehaul
