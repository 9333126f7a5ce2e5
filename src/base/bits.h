#pragma once

// Bitmaps, lowest bit first. They must lie in Buffers: these routines move whole words.

#include <algorithm>
#include <bit>

#include "base/buffer.h"

namespace tablehaul {

// As many bits as one load gives, wherever in a byte they start.
inline constexpr size_t kBitsAtOnce = 56;

// For a `count` under 64.
constexpr uint64_t bits_below(size_t count) { return (uint64_t{1} << count) - 1; }

// Up to kBitsAtOnce of the bits from `first` on.
inline uint64_t bits_at(const char* bitmap, size_t first, size_t count) {
  return load<uint64_t>(bitmap + first / 8) >> (first % 8) & bits_below(count);
}

// Writes up to kBitsAtOnce `bits` at `first`, and zeros after them.
inline void append_bits(char* bitmap, size_t first, uint64_t bits) {
  store(bitmap + first / 8, bits_at(bitmap, first / 8 * 8, first % 8) | bits << (first % 8));
}

// Calls `visit(done, some, bits)` for each stretch of `count` bits from `first`.
template <class Visit>
[[gnu::always_inline]] inline void for_each_stretch(const char* bitmap, size_t first, size_t count,
                                                    Visit visit) {
  for (size_t done = 0; done < count; done += kBitsAtOnce) {
    const size_t some = std::min(count - done, kBitsAtOnce);
    visit(done, some, bits_at(bitmap, first + done, some));
  }
}

// Calls `visit(i)` for each i below `count` where bit `first` + i is set.
template <class Visit>
[[gnu::always_inline]] inline void for_each_set_bit(const char* bitmap, size_t first, size_t count,
                                                    Visit visit) {
  for (size_t done = 0; done < count; done += kBitsAtOnce) {
    for (uint64_t bits = bits_at(bitmap, first + done, std::min(count - done, kBitsAtOnce)); bits != 0;
         bits &= bits - 1)
      visit(done + static_cast<size_t>(std::countr_zero(bits)));
  }
}

inline size_t count_set_bits(const char* bitmap, size_t first, size_t count) {
  size_t total = 0;
  for_each_stretch(bitmap, first, count,
                   [&](size_t, size_t, uint64_t bits) { total += static_cast<size_t>(std::popcount(bits)); });
  return total;
}

}  // namespace tablehaul
