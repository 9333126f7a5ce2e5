#include "format/parquet/dictionary.h"

#include <algorithm>
#include <bit>

#include "base/quantity.h"
#include "table/value_hash.h"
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
  size_t size;

  [[gnu::always_inline]] explicit Head(std::string_view value) : size(value.size()) {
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

// `find(place)` returns where the value's number plus one is kept, which is 0 for a new value.
template <class Find>
bool Dictionary::number_values(ValueRange places, Find find) {
  // After this many different values with hardly a repeat, the rest will not repeat either.
  constexpr size_t kTrial = 2048;
  const size_t most = std::min(kMostEntries, places.size() / 2 + 1);
  auto* indexes = indexes_.reset<uint32_t>(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    uint32_t& entry = find(places.front() + i);
    if (entry == 0) [[unlikely]] {
      if (entries_.size() == most || (entries_.size() == kTrial && i < kTrial + kTrial / 50)) return false;
      entries_.push_back(places.front() + i);
      entry = static_cast<uint32_t>(entries_.size());
    }
    indexes[i] = entry - 1;
  }
  return true;
}

bool Dictionary::build(const ColumnValues& values, ValueRange places,
                       std::optional<std::pair<int64_t, int64_t>> range) {
  entries_.clear();
  const int64_t* words = values.words();
  const auto free_slots = [&]<class Slot>(size_t count) {
    std::memset(slots_.reset(count * sizeof(Slot)), 0, count * sizeof(Slot));
    return slots_.as<Slot>();
  };
  const uint64_t spread =
      range ? static_cast<uint64_t>(range->second) - static_cast<uint64_t>(range->first) : UINT64_MAX;
  if (spread < std::min(4 * kMostEntries, 8 * places.size())) {
    auto* numbers = free_slots.operator()<uint32_t>(spread + 1);
    return number_values(places,
                         [=, least = range.value_or(std::pair{0, 0}).first](size_t place) -> uint32_t& {
                           return numbers[words[place] - least];
                         });
  }

  const size_t mask = std::bit_ceil(2 * std::min(kMostEntries, places.size() / 2 + 2)) - 1;
  const auto number_by_word = [&](auto word_of) {
    struct Slot {
      uint64_t word;
      uint32_t entry;
    };
    Slot* slots = free_slots.operator()<Slot>(mask + 1);
    return number_values(places, [=](size_t place) -> uint32_t& {
      const uint64_t word = word_of(place);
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
    return number_by_word([=](size_t place) { return static_cast<uint64_t>(words[place]); });

  // Codes and flags fit in a word together with their size.
  if (std::ranges::all_of(places, [=](size_t place) { return words[place + 1] - words[place] < 8; })) {
    return number_by_word([words, bytes = values.bytes()](size_t place) {
      const auto size = static_cast<uint64_t>(words[place + 1] - words[place]);
      return (load<uint64_t>(bytes + words[place]) << 8 << (56 - 8 * size)) | size;
    });
  }

  // The slots hold only numbers, so that they stay in the cache.
  auto* const slots = free_slots.operator()<uint32_t>(mask + 1);
  Head* const heads = heads_.reset<Head>(mask + 1);
  size_t size = 0;
  const auto find = [&](size_t place) -> uint32_t& {
    const std::string_view value = values.bytes_at(place);
    const Head head(value);
    uint64_t hash = mix(head.words[0] + head.size, head.words[1] + head.words[2] * kOddConstant);
    if (value.size() > 24) hash ^= hash_bytes(value.substr(24));
    size_t at = hash & mask;
    for (; slots[at] != 0; at = (at + 1) & mask) {
      if (heads[slots[at] - 1].matches(head) &&
          (value.size() <= 24 || value == values.bytes_at(entries_[slots[at] - 1])))
        return slots[at];
    }
    size += value.size();
    heads[entries_.size()] = head;
    return slots[at];
  };
  return number_values(places, find) && size <= 16 * kMiB;
}

}  // namespace tablehaul::parquet
