#include "format/parquet/dictionary.h"

#include <algorithm>
#include <bit>

#include "base/quantity.h"
#include "table/values.h"

namespace tablehaul::parquet {
namespace {

constexpr size_t kMostEntries = 32 * kKiB;
constexpr uint64_t kOddConstant = 0x9E3779B97F4A7C15;

uint64_t mix(uint64_t left, uint64_t right) {
  const UInt128 product = UInt128{left ^ kOddConstant} * (right ^ 0xD6E8FEB86659FD93);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// A value's size and first 24 bytes, which for most values is all of it.
struct Head {
  std::array<uint64_t, 3> words;
  uint32_t size;
  uint32_t entry;  // in a slot: its number plus one, or 0 if the slot is free

  [[gnu::always_inline]] explicit Head(std::string_view value)
      : size(static_cast<uint32_t>(value.size())), entry(0) {
    static constexpr auto kKeep = [] {
      std::array<char, 48> mask{};
      std::fill_n(mask.begin(), 24, '\xFF');
      return mask;
    }();
    const char* keep = kKeep.data() + 24 - std::min<size_t>(value.size(), 24);
    for (size_t i = 0; i < 3; ++i)
      words[i] = load<uint64_t>(value.data() + 8 * i) & load<uint64_t>(keep + 8 * i);
  }

  bool matches(const Head& other) const {
    return ((words[0] ^ other.words[0]) | (words[1] ^ other.words[1]) | (words[2] ^ other.words[2]) |
            (size ^ other.size)) == 0;
  }
};

}  // namespace

// `find(row)` returns where the value's number plus one is kept, which is 0 for a new value.
template <class Find>
bool Dictionary::number_rows(std::span<const uint32_t> rows, Find find) {
  // After this many different values with hardly a repeat, the rest will not repeat either.
  constexpr size_t kTrial = 2048;
  const size_t most = std::min(kMostEntries, rows.size() / 2 + 1);
  auto* indexes = indexes_.reset<uint32_t>(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    uint32_t& entry = find(rows[i]);
    if (entry == 0) [[unlikely]] {
      if (first_rows_.size() == most || (first_rows_.size() == kTrial && i < kTrial + kTrial / 50))
        return false;
      first_rows_.push_back(rows[i]);
      entry = static_cast<uint32_t>(first_rows_.size());
    }
    indexes[i] = entry - 1;
  }
  return true;
}

bool Dictionary::build(const ColumnValues& values, std::span<const uint32_t> rows,
                       std::optional<std::pair<int64_t, int64_t>> range) {
  first_rows_.clear();
  const int64_t* words = values.words();
  const auto free_slots = [&]<class Slot>(size_t count) {
    std::memset(slots_.reset(count * sizeof(Slot)), 0, count * sizeof(Slot));
    return slots_.as<Slot>();
  };
  const uint64_t spread =
      range ? static_cast<uint64_t>(range->second) - static_cast<uint64_t>(range->first) : UINT64_MAX;
  if (spread < std::min(4 * kMostEntries, 8 * rows.size())) {
    auto* entries = free_slots.operator()<uint32_t>(spread + 1);
    return number_rows(rows, [=, least = range.value_or(std::pair{0, 0}).first](uint32_t row) -> uint32_t& {
      return entries[words[row] - least];
    });
  }

  const size_t mask = std::bit_ceil(2 * std::min(kMostEntries, rows.size() / 2 + 2)) - 1;
  const auto number_by_word = [&](auto word_of) {
    struct Slot {
      uint64_t word;
      uint32_t entry;
    };
    Slot* slots = free_slots.operator()<Slot>(mask + 1);
    return number_rows(rows, [=](uint32_t row) -> uint32_t& {
      const uint64_t word = word_of(row);
      size_t at = mix(word, 0) & mask;
      for (; slots[at].word != word; at = (at + 1) & mask) {
        if (slots[at].entry != 0) continue;
        slots[at].word = word;
        break;
      }
      return slots[at].entry;
    });
  };
  if (!values.holds_bytes())
    return number_by_word([=](uint32_t row) { return static_cast<uint64_t>(words[row]); });

  // Codes and flags fit in a word together with their size.
  int64_t all_sizes = 0;
  for (size_t row = rows.front(); row <= rows.back(); ++row) all_sizes |= words[row + 1] - words[row];
  if (all_sizes < 8) {
    return number_by_word([words, bytes = values.bytes_at(0).data()](uint32_t row) {
      const auto size = static_cast<uint64_t>(words[row + 1] - words[row]);
      return (load<uint64_t>(bytes + words[row]) << 8 << (56 - 8 * size)) | size;
    });
  }

  Head* slots = free_slots.operator()<Head>(mask + 1);
  size_t size = 0;
  return number_rows(
             rows,
             [&](uint32_t row) -> uint32_t& {
               const std::string_view value = values.bytes_at(row);
               const Head head(value);
               uint64_t hash = mix(head.words[0] + head.size, head.words[1] + head.words[2] * kOddConstant);
               for (size_t at = 24; at < value.size(); at += 8)
                 hash = mix(hash, load<uint64_t>(value.data() + std::min(at, value.size() - 8)));
               size_t at = hash & mask;
               for (; slots[at].entry != 0; at = (at + 1) & mask) {
                 if (slots[at].matches(head) &&
                     (value.size() <= 24 || value == values.bytes_at(first_rows_[slots[at].entry - 1])))
                   return slots[at].entry;
               }
               size += value.size();
               slots[at] = head;
               return slots[at].entry;
             }) &&
         size <= 16 * kMiB;
}

}  // namespace tablehaul::parquet
