#pragma once

#include <array>
#include <vector>

#include "bytes/iconv.h"

namespace tablehaul {

// What can be found out about an encoding by trying its bytes.
struct EncodingTraits {
  enum class Form : uint8_t {
    utf8,
    utf16,
    utf32,
    latin1,
    single_byte,
    multi_byte,  // in which no character holds a byte below '0'
    stateful,    // or otherwise not to be cut
  };

  // Made on first use, for a name without a mark.
  static const EncodingTraits& of(const std::string& encoding);

  bool is_single_byte() const { return form == Form::latin1 || form == Form::single_byte; }
  bool is_unicode() const { return form <= Form::utf32; }

  Form form = Form::stateful;
  bool is_big_endian = false;
  bool extends_ascii = false;
  // For a single-byte encoding: each byte's UTF-8 with its size in the top byte, or 0; and each UTF-16 unit's
  // byte, or -1.
  std::array<uint32_t, 256> utf8_of_byte{};
  std::vector<int16_t> byte_of_unit;
};

// Turns an encoding into UTF-8: Latin-1 and the UTFs by simdutf, other single-byte ones by a table, and the
// rest by iconv. A copy goes on from the same shift state.
class TextDecoder {
 public:
  explicit TextDecoder(const std::string& encoding);

  const EncodingTraits& traits() const { return *traits_; }

  // How much of `bytes`, which start with a character, can be decoded apart from what follows. Not for
  // stateful encodings.
  size_t whole_prefix(std::string_view bytes) const;

  // Appends as much as it can, and takes that off `in`. Returns how many bytes at its start are then invalid.
  // It returns 0 for a character that is only cut short, unless `is_last`.
  size_t decode(std::string_view& in, bool is_last, Buffer& out);

  // Where in `in` the text is that has this offset once decoded. The state must be that at its start.
  size_t offset_of(std::string_view in, size_t decoded_offset) const;

 private:
  // These return how many bytes were valid.
  size_t decode_unicode(std::string_view in, Buffer& out) const;
  size_t decode_by_table(std::string_view in, Buffer& out) const;

  const EncodingTraits* traits_;
  Iconv iconv_;
};

}  // namespace tablehaul
