#include "bytes/simd.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bytes/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tablehaul::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlock = 64;

// One bit for each of the 64 values at `values`, set where `test` holds.
template <class T, class Test>
HWY_INLINE uint64_t block_bits(const T* values, Test test) {
  const hn::CappedTag<T, kBlock / sizeof(T)> d;
  uint64_t bits = 0;
  const auto mask_at = [&](size_t i) HWY_ATTR { return test(d, hn::LoadU(d, values + i)); };
  const hn::Repartition<uint8_t, decltype(d)> bytes;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(bytes)) {
    if constexpr (sizeof(T) == 1) {
      bits |= hn::BitsFromMask(d, mask_at(i)) << i;
    } else {
      // By way of bytes: AVX2 would otherwise use pext, which is very slow on AMD's before Zen 3.
      bits |=
          hn::BitsFromMask(bytes, hn::OrderedDemote2MasksTo(bytes, d, mask_at(i), mask_at(i + hn::Lanes(d))))
          << i;
    }
  }
  return bits;
}

// Holds a copy of the set, which cannot alias any output and so stays in registers.
struct InSet {
  ByteSet set;

  HWY_INLINE auto operator()(auto d, auto bytes) const {
    const auto low =
        hn::TableLookupBytes(hn::LoadDup128(d, set.by_low_half.data()), hn::And(bytes, hn::Set(d, 15)));
    const auto high =
        hn::TableLookupBytes(hn::LoadDup128(d, set.by_high_half.data()), hn::ShiftRight<4>(bytes));
    return hn::Ne(hn::And(low, high), hn::Zero(d));
  }
};

template <class Test>
HWY_INLINE uint64_t text_bits(std::string_view text, size_t start, Test test) {
  const uint64_t bits = block_bits(reinterpret_cast<const uint8_t*>(text.data()) + start, test);
  return text.size() - start < kBlock ? bits & bits_below(text.size() - start) : bits;
}

template <class Test>
HWY_INLINE size_t mark(std::string_view text, uint64_t* marks, Test test) {
  size_t total = 0;
  for (size_t start = 0; start < text.size(); start += kBlock) {
    marks[start / kBlock] = text_bits(text, start, test);
    total += hwy::PopCount(marks[start / kBlock]);
  }
  return total;
}

size_t mark_bytes(std::string_view text, const ByteSet& set, uint64_t* marks) {
  return mark(text, marks, InSet{set});
}

size_t mark_json_specials(std::string_view text, uint64_t* marks) {
  return mark(text, marks, [](auto d, auto bytes) HWY_ATTR {
    return hn::Or(hn::Lt(bytes, hn::Set(d, ' ')),
                  hn::Or(hn::Eq(bytes, hn::Set(d, '"')), hn::Eq(bytes, hn::Set(d, '\\'))));
  });
}

size_t find_bytes(std::string_view text, const ByteSet& set, uint32_t base, uint32_t* positions) {
  const InSet in_set{set};
  size_t total = 0;
  for (size_t start = 0; start < text.size(); start += kBlock) {
    uint64_t bits = text_bits(text, start, in_set);
    uint32_t* out = positions + total;
    total += hwy::PopCount(bits);
    // Several at a time whether there are so many or not, which is quicker than a branch for each.
    const auto list_some = [&](int count) HWY_ATTR {
      HWY_UNROLL(8)
      for (int i = 0; i < count; ++i, bits &= bits - 1) {
        *out++ = static_cast<uint32_t>(base + start + static_cast<size_t>(std::countr_zero(bits)));
        asm("" : "+r"(out));  // packing these into a vector is slower
      }
    };
    list_some(5);
    while (bits != 0) list_some(8);
  }
  return total;
}

// Rewrites ascending byte offsets into `units` as `combine(unit, first, second)`, where the last two count
// the units before it that pass each test.
template <class Unit, class First, class Second, class Combine>
HWY_INLINE void rewrite_offsets(const Unit* units, size_t* offsets, size_t count, First first_test,
                                Second second_test, Combine combine) {
  struct Block {
    uint64_t first;
    uint64_t second;
    size_t before;
  };
  // Masks for a stretch of text first, then its offsets: two loops that both predict well.
  std::array<Block, 256> blocks;
  const size_t block_count = offsets[count - 1] / sizeof(Unit) / kBlock + 1;
  size_t total = 0;
  size_t next = 0;
  for (size_t start = 0; start < block_count; start += blocks.size()) {
    const size_t end = std::min(start + blocks.size(), block_count);
    for (size_t index = start; index < end; ++index) {
      const Unit* at = units + index * kBlock;
      const Block block{block_bits(at, first_test), block_bits(at, second_test), total};
      blocks[index - start] = block;
      total += combine(kBlock, hwy::PopCount(block.first), hwy::PopCount(block.second));
    }
    for (; next < count && offsets[next] / sizeof(Unit) < end * kBlock; ++next) {
      const size_t unit = offsets[next] / sizeof(Unit);
      const Block& block = blocks[unit / kBlock - start];
      const uint64_t below = bits_below(unit % kBlock);
      offsets[next] = block.before + combine(unit % kBlock, hwy::PopCount(block.first & below),
                                             hwy::PopCount(block.second & below));
    }
  }
}

// A unit takes one byte, a second from U+0080 and a third from U+0800; each half of a surrogate pair takes
// two.
void utf16_offsets_to_utf8(const char16_t* units, size_t* offsets, size_t count) {
  const auto takes_second = [](auto d, auto unit) HWY_ATTR { return hn::Gt(unit, hn::Set(d, 0x7F)); };
  const auto takes_third = [](auto d, auto unit) HWY_ATTR {
    const auto top = hn::ShiftRight<11>(unit);
    return hn::And(hn::Ne(top, hn::Zero(d)), hn::Ne(top, hn::Set(d, 0xD800 >> 11)));
  };
  rewrite_offsets(reinterpret_cast<const uint16_t*>(units), offsets, count, takes_second, takes_third,
                  [](size_t all, size_t second, size_t third) HWY_ATTR { return all + second + third; });
}

// A character takes one unit, or two if it has four bytes.
void utf8_offsets_to_utf16(const char* bytes, size_t* offsets, size_t count) {
  const auto continues = [](auto d, auto byte)
                             HWY_ATTR { return hn::Eq(hn::And(byte, hn::Set(d, 0xC0)), hn::Set(d, 0x80)); };
  const auto starts_pair = [](auto d, auto byte) HWY_ATTR { return hn::Gt(byte, hn::Set(d, 0xEF)); };
  rewrite_offsets(reinterpret_cast<const uint8_t*>(bytes), offsets, count, continues, starts_pair,
                  [](size_t all, size_t inside, size_t pairs)
                      HWY_ATTR { return 2 * (all - inside + pairs); });
}

LineCount count_lines_and_controls(std::string_view text) {
  const auto ends_line = [](auto d, auto byte) HWY_ATTR { return hn::Eq(byte, hn::Set(d, '\n')); };
  const auto is_control = [](auto d, auto byte)
                              HWY_ATTR { return hn::Eq(hn::And(byte, hn::Set(d, 0xE0)), hn::Set(d, 0x80)); };
  size_t lines = 0;
  uint64_t controls = 0;
  for (size_t start = 0; start < text.size(); start += kBlock) {
    lines += hwy::PopCount(text_bits(text, start, ends_line));
    controls |= text_bits(text, start, is_control);
  }
  return {.lines = lines, .has_c1_control = controls != 0};
}

void write_hex(std::string_view bytes, char* out) {
  const hn::CappedTag<uint8_t, kBlock> d;
  const auto digit = [&](auto nibble) HWY_ATTR {
    return hn::Add(nibble,
                   hn::IfThenElse(hn::Gt(nibble, hn::Set(d, 9)), hn::Set(d, 'a' - 10), hn::Set(d, '0')));
  };
  for (size_t i = 0; i < bytes.size(); i += hn::Lanes(d)) {
    const auto in = hn::LoadU(d, reinterpret_cast<const uint8_t*>(bytes.data()) + i);
    hn::StoreInterleaved2(digit(hn::ShiftRight<4>(in)), digit(hn::And(in, hn::Set(d, 0x0F))), d,
                          reinterpret_cast<uint8_t*>(out) + 2 * i);
  }
}

}  // namespace tablehaul::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tablehaul::simd {

HWY_EXPORT(mark_bytes);
HWY_EXPORT(utf16_offsets_to_utf8);
HWY_EXPORT(utf8_offsets_to_utf16);
HWY_EXPORT(count_lines_and_controls);
HWY_EXPORT(write_hex);
HWY_EXPORT(mark_json_specials);
HWY_EXPORT(find_bytes);

size_t mark_json_specials(std::string_view text, uint64_t* marks) {
  return HWY_DYNAMIC_DISPATCH(mark_json_specials)(text, marks);
}

size_t find_bytes(std::string_view text, const ByteSet& set, uint32_t base, uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_bytes)(text, set, base, positions);
}

size_t mark_bytes(std::string_view text, const ByteSet& set, uint64_t* marks) {
  return HWY_DYNAMIC_DISPATCH(mark_bytes)(text, set, marks);
}

void utf16_offsets_to_utf8(const char16_t* units, size_t* offsets, size_t count) {
  HWY_DYNAMIC_DISPATCH(utf16_offsets_to_utf8)(units, offsets, count);
}

void utf8_offsets_to_utf16(const char* bytes, size_t* offsets, size_t count) {
  HWY_DYNAMIC_DISPATCH(utf8_offsets_to_utf16)(bytes, offsets, count);
}

LineCount count_lines_and_controls(std::string_view text) {
  return HWY_DYNAMIC_DISPATCH(count_lines_and_controls)(text);
}

void write_hex(std::string_view bytes, char* out) { HWY_DYNAMIC_DISPATCH(write_hex)(bytes, out); }

}  // namespace tablehaul::simd
#endif
