#include "format/parquet/encodings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bits.h"
#include "table/values.h"

namespace tablehaul::parquet {
namespace {

// With the width known to the compiler, a group of eight is a few shifts.
template <size_t kWidth>
void pack_groups(const uint32_t* numbers, size_t groups, char* out) {
  for (; groups > 0; --groups, numbers += 8, out += kWidth) {
    std::array<uint64_t, 5> words{};
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      const size_t bit = i * kWidth % 64;
      words[i * kWidth / 64] |= uint64_t{numbers[i]} << bit;
      if (bit + kWidth > 64) words[i * kWidth / 64 + 1] |= uint64_t{numbers[i]} >> (64 - bit) % 64;
    }
    std::memcpy(out, words.data(), (kWidth + 7) / 8 * 8);
  }
}

template <size_t kWidth>
void unpack_groups(const char* in, size_t groups, uint32_t* numbers) {
  for (; groups > 0; --groups, numbers += 8, in += kWidth) {
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      numbers[i] =
          static_cast<uint32_t>(load<uint64_t>(in + i * kWidth / 8) >> (i * kWidth % 8) & bits_below(kWidth));
    }
  }
}

template <size_t... kWidths>
constexpr auto routines_for(std::index_sequence<kWidths...> /*widths*/) {
  return std::array{std::pair{&pack_groups<kWidths>, &unpack_groups<kWidths>}...};
}

constexpr auto kByWidth = routines_for(std::make_index_sequence<33>());

void append_packed(std::span<const uint32_t> numbers, size_t width, Buffer& out) {
  if (numbers.empty()) return;
  const size_t whole = numbers.size() / 8;
  const size_t groups = (numbers.size() + 7) / 8;
  append_varint(out, groups << 1 | 1);
  char* at = out.room(groups * width);
  std::array<uint32_t, 8> last{};
  std::ranges::copy(numbers.subspan(8 * whole), last.begin());
  kByWidth.at(width).first(numbers.data(), whole, at);
  kByWidth.at(width).first(last.data(), groups - whole, at + whole * width);
  out.set_end(at + groups * width);
}

}  // namespace

void encode_runs(std::span<const uint32_t> numbers, int width, Buffer& out) {
  constexpr size_t kShortestRun = 24;
  const auto bits = static_cast<size_t>(width);
  size_t written = 0;
  // Packed numbers come in eights, so a run can start only at a multiple of eight after the last.
  for (size_t at = 0; at + kShortestRun <= numbers.size();) {
    const uint32_t number = numbers[at];
    size_t end = at;
    if (((number ^ numbers[at + 1]) | (number ^ numbers[at + 7]) | (number ^ numbers[at + 12]) |
         (number ^ numbers[at + kShortestRun - 1])) == 0) {
      while (end < numbers.size() && numbers[end] == number) ++end;
    }
    if (end - at < kShortestRun) {
      at += 8;
      continue;
    }
    append_packed(numbers.subspan(written, at - written), bits, out);
    append_varint(out, (end - at) << 1);
    out.append({reinterpret_cast<const char*>(&number), (bits + 7) / 8});
    written = at = end;
  }
  append_packed(numbers.subspan(written), bits, out);
}

void decode_runs(std::string_view bytes, size_t width, std::span<uint32_t> numbers) {
  if (width > 32) throw corrupt("packed numbers are too wide");
  for (ByteReader in(bytes); !numbers.empty();) {
    const uint64_t header = in.varint();
    size_t count = std::min(header >> 1, numbers.size());
    if (header % 2 == 0) {
      uint32_t number = 0;
      in.take((width + 7) / 8).copy(reinterpret_cast<char*>(&number), sizeof number);
      std::fill_n(numbers.begin(), count, number);
    } else {
      count = std::min(8 * count, numbers.size());
      const char* packed = in.take((count * width + 7) / 8).data();
      std::array<uint32_t, 8> last{};
      kByWidth.at(width).second(packed, count / 8, numbers.data());
      kByWidth.at(width).second(packed + count / 8 * width, 1, last.data());
      std::copy_n(last.begin(), count % 8, numbers.data() + count / 8 * 8);
    }
    numbers = numbers.subspan(count);
  }
}

void encode_bits(const char* bitmap, size_t first, size_t count, Buffer& out) {
  const auto stretch_at = [=](size_t at) {
    return bits_at(bitmap, first + at, std::min(count - at, kBitsAtOnce));
  };
  // The bit that fills the stretch, or else kMixed.
  constexpr char kMixed = 2;
  const auto kind_at = [=](size_t at) -> char {
    const uint64_t bits = stretch_at(at);
    if (bits != 0 && bits != bits_below(std::min(count - at, kBitsAtOnce))) return kMixed;
    return static_cast<char>(bits & 1);
  };
  for (size_t start = 0, end = 0; start < count; start = end) {
    const char kind = kind_at(start);
    while (end < count && kind_at(end) == kind) end = std::min(count, end + kBitsAtOnce);
    if (kind != kMixed) {
      append_varint(out, (end - start) << 1);
      out.append({&kind, 1});
      continue;
    }
    const size_t groups = (end - start + 7) / 8;
    append_varint(out, groups << 1 | 1);
    char* const packed = out.room(groups);
    for (size_t at = start; at < end; at += kBitsAtOnce) store(packed + (at - start) / 8, stretch_at(at));
    out.set_end(packed + groups);
  }
}

void decode_bits(std::string_view bytes, size_t count, std::span<uint64_t> words) {
  std::ranges::fill(words, 0);
  char* const bits = reinterpret_cast<char*>(words.data());
  size_t done = 0;
  for (ByteReader in(bytes); done < count;) {
    const uint64_t header = in.varint();
    const bool is_packed = header % 2 == 1;
    const size_t run = std::min(std::min(header >> 1, count) * (is_packed ? 8 : 1), count - done);
    const char* const from = in.take(is_packed ? (run + 7) / 8 : 1).data();
    const uint64_t repeated = *from == 0 ? 0 : UINT64_MAX;
    for (size_t at = 0; at < run; at += kBitsAtOnce) {
      const size_t some = std::min(run - at, kBitsAtOnce);
      append_bits(bits, done, is_packed ? bits_at(from, at, some) : repeated & bits_below(some));
      done += some;
    }
  }
}

void decode_deltas(ByteReader& in, std::span<int64_t> numbers) {
  const uint64_t block_size = in.varint();
  const uint64_t miniblocks = in.varint();
  if (in.varint() != numbers.size() || miniblocks == 0 || block_size / miniblocks == 0 ||
      block_size > UINT32_MAX) {
    throw corrupt("a page of deltas is malformed");
  }
  auto number = static_cast<uint64_t>(in.zigzag());
  if (numbers.empty()) return;
  numbers[0] = static_cast<int64_t>(number);
  for (size_t done = 1; done < numbers.size();) {
    const auto least = static_cast<uint64_t>(in.zigzag());
    for (const char stated_width : in.take(miniblocks)) {
      if (done == numbers.size()) break;
      const size_t width = static_cast<uint8_t>(stated_width);
      if (width > 64) throw corrupt("packed numbers are too wide");
      const char* packed = in.take((block_size / miniblocks * width + 7) / 8).data();
      const auto mask = static_cast<uint64_t>((UInt128{1} << width) - 1);
      for (size_t i = 0; i < block_size / miniblocks && done < numbers.size(); ++i) {
        number +=
            least + (static_cast<uint64_t>(load<UInt128>(packed + i * width / 8) >> (i * width % 8)) & mask);
        numbers[done++] = static_cast<int64_t>(number);
      }
    }
  }
}

}  // namespace tablehaul::parquet
