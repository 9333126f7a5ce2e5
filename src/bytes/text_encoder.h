#pragma once

#include <unordered_map>

#include "bytes/text_decoder.h"

namespace tablehaul {

// Turns valid UTF-8 into another encoding, by the same means as TextDecoder. Each thread needs its own.
class TextEncoder {
 public:
  explicit TextEncoder(const std::string& encoding);

  const EncodingTraits& traits() const { return *traits_; }

  // Characters that the encoding does not have.
  struct Lacking {
    size_t count = 0;
    size_t first = 0;  // its offset in the text
  };

  // Appends `text` so that it stands alone, also in a stateful encoding, with ? for each character that is
  // lacking.
  Lacking append(std::string_view text, Buffer& out);

  // The UTF-8 that the last `append` stands for, if any character was lacking in an encoding that iconv
  // writes.
  std::string_view replaced() const { return replaced_.view(); }

 private:
  void append_unicode(std::string_view text, Buffer& out);
  Lacking append_by_table(std::string_view text, Buffer& out) const;
  bool append_exactly(std::string_view text, Buffer& out);

  const EncodingTraits* traits_;
  Iconv forward_;
  Iconv back_;
  Buffer scratch_;
  Buffer replaced_;
  std::unordered_map<std::string, bool> has_character_;
};

}  // namespace tablehaul
