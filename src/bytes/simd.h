#pragma once

// The SIMD routines. Each is written once on Highway and picks its instruction set at run time.
// Inputs and outputs must lie in Buffers: the routines run into the padding.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tablehaul::simd {

// Up to eight bytes to look for. Each has a bit, which is set in one table at its low half and in the other
// at its high half, so two look-ups test a whole vector.
struct ByteSet {
  constexpr explicit ByteSet(std::string_view bytes = {}) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      const auto byte = static_cast<uint8_t>(bytes[i]);
      by_low_half.at(byte & 15U) |= static_cast<uint8_t>(1U << i);
      by_high_half.at(byte >> 4U) |= static_cast<uint8_t>(1U << i);
    }
  }

  std::array<uint8_t, 16> by_low_half{};
  std::array<uint8_t, 16> by_high_half{};
};

// Sets bit i of `marks` where text[i] is in `set`, in (size + 63) / 64 words. Returns how many there are.
size_t mark_bytes(std::string_view text, const ByteSet& set, uint64_t* marks);

// Likewise for the bytes that a JSON string must escape.
size_t mark_json_specials(std::string_view text, uint64_t* marks);

// Walks the marked bytes of a text in order. After the last, it rests at or past the text's end.
class MarkWalker {
 public:
  // `marks` needs room for one more word.
  MarkWalker(std::string_view text, uint64_t* marks) : block_(text.begin()), word_(marks) {
    marks[(text.size() + 63) / 64] = 1;
    bits_ = *marks;
    advance();
  }

  const char* next() const { return next_; }

  void advance() {
    while (bits_ == 0) {
      bits_ = *++word_;
      block_ += 64;
    }
    next_ = block_ + std::countr_zero(bits_);
    bits_ &= bits_ - 1;
  }

 private:
  const char* block_;
  const uint64_t* word_;
  uint64_t bits_ = 0;
  const char* next_ = nullptr;
};

// Lists `base` + i for each text[i] that is in `set`, and returns how many. `positions` needs room for the
// text's size.
size_t find_bytes(std::string_view text, const ByteSet& set, uint32_t base, uint32_t* positions);

// Rewrites `count` ascending offsets into the UTF-16 `units` as offsets into their UTF-8 form.
// They come in as byte offsets, and the last one is the end of the text.
void utf16_offsets_to_utf8(const char16_t* units, size_t* offsets, size_t count);

// The reverse, for valid UTF-8.
void utf8_offsets_to_utf16(const char* bytes, size_t* offsets, size_t count);

struct LineCount {
  size_t lines = 0;             // LF bytes
  bool has_c1_control = false;  // a byte from 80 to 9F
};

LineCount count_lines_and_controls(std::string_view text);

// Writes two lower-case hex digits for each byte.
void write_hex(std::string_view bytes, char* out);

}  // namespace tablehaul::simd
