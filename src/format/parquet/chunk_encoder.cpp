#include "format/parquet/chunk_encoder.h"

#include <algorithm>
#include <bit>

#include "base/quantity.h"
#include "bytes/crc32.h"
#include "format/parquet/encodings.h"

namespace tablehaul::parquet {
namespace {

constexpr size_t kPageRows = 32 * kKiB;
constexpr size_t kPageBytes = 512 * kKiB;

std::optional<std::pair<int64_t, int64_t>> range_of(const ColumnValues& values, ValueRange places) {
  const Physical physical = values.stored().physical;
  if (places.empty() || (physical != Physical::int32 && physical != Physical::int64)) return std::nullopt;
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (const int64_t word : std::span(values.words() + places.front(), places.size())) {
    least = std::min(least, word);
    greatest = std::max(greatest, word);
  }
  return std::pair(least, greatest);
}

// Of the `rows` from `first_row`, whose values are at `places`: how many fill a plain page.
size_t rows_of_plain_page(const ColumnValues& values, size_t first_row, size_t rows, ValueRange places) {
  if (!values.holds_bytes() || places.empty()) return rows;
  const std::span ends(values.words() + places.front() + 1, places.size());
  const int64_t limit = values.words()[places.front()] + static_cast<int64_t>(kPageBytes);
  size_t left =
      std::max<size_t>(static_cast<size_t>(std::ranges::upper_bound(ends, limit) - ends.begin()), 1);
  if (left == places.size()) return rows;
  size_t count = 0;
  for (; left > 0; ++count) left -= bits_at(values.presence(), first_row + count, 1);
  return count;
}

template <class T>
void append_fixed(const int64_t* words, const auto& places, Buffer& page) {
  char* out = page.room(places.size() * sizeof(T));
  for (const size_t place : places) store(std::exchange(out, out + sizeof(T)), static_cast<T>(words[place]));
  page.set_end(out);
}

void append_plain(const ColumnValues& values, const auto& places, Buffer& page) {
  const StoredColumn& stored = values.stored();
  const int64_t* const words = values.words();
  if (stored.physical == Physical::boolean) {
    char* out = page.room(places.size() / 8 + 1);
    std::memset(out, 0, places.size() / 8 + 1);
    for (size_t i = 0; const size_t place : places) {
      out[i / 8] = static_cast<char>(out[i / 8] | words[place] << (i % 8));
      ++i;
    }
    page.set_end(out + (places.size() + 7) / 8);
  } else if (!values.holds_bytes()) {
    stored.value_size() == 4 ? append_fixed<int32_t>(words, places, page)
                             : append_fixed<int64_t>(words, places, page);
  } else {
    const size_t prefix = stored.physical == Physical::bytes ? sizeof(uint32_t) : 0;
    size_t total = 0;
    for (const size_t place : places) total += prefix + values.bytes_at(place).size();
    if (total > 1'700'000'000)
      throw Error(Cause::value,
                  "column \"" + stored.field.name + "\" has a value over Parquet's limit of 1.7 GB");
    char* out = page.room(total);
    for (const char* const bytes = values.bytes(); const size_t place : places) {
      const auto size = static_cast<uint32_t>(words[place + 1] - words[place]);
      store(out, size);
      out = copy_padded(out + prefix, bytes + words[place], size);
    }
    page.set_end(out);
  }
}

}  // namespace

void ChunkEncoder::write_page(PageType type, Encoding encoding, size_t count, ChunkSummary& summary,
                              Buffer& out) {
  const std::string_view packed = compressor_.compress(page_.view());
  const size_t start = out.size();
  ThriftWriter header(out);
  header.structure(0, [&] {
    header.i32(1, static_cast<int>(type));
    header.i32(2, static_cast<int64_t>(page_.size()));
    header.i32(3, std::ssize(packed));
    header.i32(4, crc32_of(packed));
    header.structure(type == PageType::data ? 5 : 7, [&] {
      header.i32(1, static_cast<int64_t>(count));
      header.i32(2, static_cast<int>(encoding));
      if (type != PageType::data) return;
      for (const int levels : {3, 4}) header.i32(levels, static_cast<int>(Encoding::rle));
    });
  });
  summary.unpacked_size += out.size() - start + page_.size();
  out.append(packed);
  summary.stored_size += out.size() - start;
}

ChunkSummary ChunkEncoder::encode(const ColumnValues& values, size_t first_row, size_t rows, Buffer& out) {
  const auto values_of = [&](size_t row, size_t count, size_t first_place) {
    return ValueRange(first_place, first_place + count_set_bits(values.presence(), row, count));
  };
  const size_t first_place = count_set_bits(values.presence(), 0, first_row);
  const ValueRange all = values_of(first_row, rows, first_place);
  ChunkSummary summary{.start = out.size(), .nulls = rows - all.size(), .range = range_of(values, all)};
  const bool has_dictionary = !all.empty() && values.stored().physical != Physical::boolean &&
                              dictionary_.build(values, all, summary.range);
  if (has_dictionary) {
    page_.clear();
    append_plain(values, dictionary_.entries(), page_);
    write_page(PageType::dictionary, Encoding::plain, dictionary_.entries().size(), summary, out);
    summary.dictionary_size = summary.stored_size;
  }
  for (size_t row = first_row, taken = 0; row < first_row + rows;) {
    size_t count = std::min(kPageRows, first_row + rows - row);
    if (!has_dictionary)
      count = rows_of_plain_page(values, row, count, values_of(row, count, first_place + taken));
    const ValueRange places = values_of(row, count, first_place + taken);
    // Which rows have a value, after the size of that list.
    page_.reset(sizeof(uint32_t));
    encode_bits(values.presence(), row, count, page_);
    store(page_.data(), static_cast<uint32_t>(page_.size() - sizeof(uint32_t)));
    if (has_dictionary) {
      const auto width = static_cast<char>(std::bit_width((dictionary_.entries().size() - 1) | 1));
      page_.append({&width, 1});
      encode_runs({dictionary_.indexes() + taken, places.size()}, width, page_);
    } else {
      append_plain(values, places, page_);
    }
    write_page(PageType::data, has_dictionary ? Encoding::dictionary : Encoding::plain, count, summary, out);
    row += count;
    taken += places.size();
  }
  return summary;
}

}  // namespace tablehaul::parquet
