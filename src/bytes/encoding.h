#pragma once

#include <optional>
#include <string>

#include "bytes/input.h"

namespace tablehaul {

inline constexpr std::string_view kUtf8 = "utf-8";

// The name in lower case, with one spelling for each UTF. A usage error unless iconv knows it.
std::string checked_encoding(std::string_view name);

// Takes a byte order mark off `input`, and returns the encoding that it names.
std::optional<std::string> take_byte_order_mark(Input& input);

// `input` as UTF-8. Each byte that is invalid in `encoding` becomes three that UTF-8 never holds: FF, and its
// two halves. So one later check finds every fault, once its line and column are known.
std::unique_ptr<Input> decode_to_utf8(std::unique_ptr<Input> input, const std::string& encoding);

// The bytes that such text came from.
std::string restore_encoding(std::string_view text, const std::string& encoding);

struct IconvCloser {
  void operator()(void* converter) const;
};

// Turns UTF-8 into another encoding. Each thread needs its own.
class TextEncoder {
 public:
  explicit TextEncoder(const std::string& encoding);

  // What a file starts with: a byte order mark for "utf-16", "utf-32" and "utf-8-sig", and otherwise nothing.
  std::string_view file_start() const { return file_start_; }

  // Appends `text` so that it stands alone, also in a stateful encoding. Returns false if the encoding lacks
  // some of its characters, which are then written as ? or a look-alike.
  bool append(std::string_view text, Buffer& out);

 private:
  std::string_view file_start_;
  bool is_utf16_ = false;
  std::unique_ptr<void, IconvCloser> converter_;
  std::unique_ptr<void, IconvCloser> reverse_;
  Buffer read_back_;
};

}  // namespace tablehaul
