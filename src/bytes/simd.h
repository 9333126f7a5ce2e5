#pragma once

// The SIMD routines. Each is written once on Highway and picks its instruction set at run time.
// Inputs and outputs must lie in Buffers: the routines run into the padding.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tablehaul::simd {

// The bytes to look for. Repeat one to fill the set.
using ByteSet = std::array<uint8_t, 7>;

// Sets bit i of `marks` where text[i] is in `set`, in (size + 63) / 64 words. Returns how many there are.
size_t mark_bytes(std::string_view text, const ByteSet& set, uint64_t* marks);

// Rewrites `count` ascending offsets into the UTF-16 `units` as offsets into their UTF-8 form.
// They come in as byte offsets, and the last one is the end of the text.
void utf16_offsets_to_utf8(const char16_t* units, size_t* offsets, size_t count);

// Writes two lower-case hex digits for each byte.
void write_hex(std::string_view bytes, char* out);

}  // namespace tablehaul::simd
