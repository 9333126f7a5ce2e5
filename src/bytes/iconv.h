#pragma once

#include <iconv.h>

#include <string>

#include "base/buffer.h"

namespace tablehaul {

// A GNU libiconv converter. A copy goes on from the same shift state.
class Iconv {
 public:
  enum class Stop : uint8_t { at_end, invalid, incomplete, full };

  Iconv(const std::string& to, const std::string& from)
      : is_open_(iconv_open_into(to.c_str(), from.c_str(), &state_) == 0) {}

  explicit operator bool() const { return is_open_; }

  // Converts as much of `in` as it can, to at most `most` bytes, and takes that off it.
  Stop convert(std::string_view& in, Buffer& out, size_t most = SIZE_MAX);

  // Writes what it holds back, and returns to the initial state.
  void finish(Buffer& out);

 private:
  iconv_allocation_t state_{};
  bool is_open_;
};

}  // namespace tablehaul
