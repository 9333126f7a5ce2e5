#include "format/parquet/chunk_encoder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/quantity.h"
#include "bytes/crc32.h"
#include "format/parquet/encodings.h"

namespace tablehaul::parquet {
namespace {

constexpr size_t kPageRows = 32 * kKiB;
constexpr size_t kPageBytes = 512 * kKiB;

std::optional<std::pair<int64_t, int64_t>> range_of(const ColumnValues& values,
                                                    std::span<const uint32_t> rows) {
  const Physical physical = values.stored().physical;
  if (rows.empty() || (physical != Physical::int32 && physical != Physical::int64)) return std::nullopt;
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (const uint32_t row : rows) {
    least = std::min(least, values.words()[row]);
    greatest = std::max(greatest, values.words()[row]);
  }
  return std::pair(least, greatest);
}

size_t rows_of_plain_page(const ColumnValues& values, size_t first_row, size_t most) {
  if (!values.holds_bytes()) return most;
  const int64_t* offsets = values.words() + first_row;
  const auto within =
      std::upper_bound(offsets + 1, offsets + most + 1, offsets[0] + static_cast<int64_t>(kPageBytes)) -
      offsets - 1;
  return std::max<size_t>(static_cast<size_t>(within), 1);
}

template <class T>
void append_fixed(const int64_t* words, std::span<const uint32_t> rows, Buffer& page) {
  char* out = page.room(rows.size() * sizeof(T));
  for (size_t i = 0; i < rows.size(); ++i) store(out + i * sizeof(T), static_cast<T>(words[rows[i]]));
  page.set_end(out + rows.size() * sizeof(T));
}

}  // namespace

std::span<const uint32_t> ChunkEncoder::rows_with_values(const ColumnValues& values, size_t first_row,
                                                         size_t rows) {
  auto* list = rows_.reset<uint32_t>(rows);
  const char* presence = values.presence();
  if (presence == nullptr) {
    std::iota(list, list + rows, static_cast<uint32_t>(first_row));
    return {list, rows};
  }
  size_t count = 0;
  for (size_t row = first_row; row < first_row + rows; ++row) {
    list[count] = static_cast<uint32_t>(row);
    count += static_cast<size_t>(presence[row]);
  }
  return {list, count};
}

// Which rows have a value, after the size of that list.
void ChunkEncoder::append_levels(const ColumnValues& values, size_t first_row, size_t rows) {
  page_.reset(sizeof(uint32_t));
  if (const char* presence = values.presence()) {
    auto* levels = levels_.reset<uint32_t>(rows);
    std::copy_n(reinterpret_cast<const uint8_t*>(presence) + first_row, rows, levels);
    encode_runs({levels, rows}, 1, page_);
  } else {
    append_varint(page_, rows << 1);
    page_.append("\x01");
  }
  store(page_.data(), static_cast<uint32_t>(page_.size() - sizeof(uint32_t)));
}

void ChunkEncoder::append_plain(const ColumnValues& values, std::span<const uint32_t> rows) {
  const StoredColumn& stored = values.stored();
  if (stored.physical == Physical::boolean) {
    char* out = page_.room(rows.size() / 8 + 1);
    std::memset(out, 0, rows.size() / 8 + 1);
    for (size_t i = 0; i < rows.size(); ++i)
      out[i / 8] = static_cast<char>(out[i / 8] | values.words()[rows[i]] << (i % 8));
    page_.set_end(out + (rows.size() + 7) / 8);
  } else if (!values.holds_bytes()) {
    (stored.value_size() == 4 ? append_fixed<int32_t> : append_fixed<int64_t>)(values.words(), rows, page_);
  } else {
    const size_t prefix = stored.physical == Physical::bytes ? sizeof(uint32_t) : 0;
    size_t size = 0;
    for (const uint32_t row : rows) size += prefix + values.bytes_at(row).size();
    if (size > 1'700'000'000)
      throw Error(Cause::value,
                  "column \"" + stored.field.name + "\" has a value over Parquet's limit of 1.7 GB");
    char* out = page_.room(size);
    for (const uint32_t row : rows) {
      const std::string_view value = values.bytes_at(row);
      store(out, static_cast<uint32_t>(value.size()));
      out = copy_padded(out + prefix, value.data(), value.size());
    }
    page_.set_end(out);
  }
}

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
  const std::span<const uint32_t> present = rows_with_values(values, first_row, rows);
  ChunkSummary summary{
      .start = out.size(), .nulls = rows - present.size(), .range = range_of(values, present)};
  const bool has_dictionary = !present.empty() && values.stored().physical != Physical::boolean &&
                              dictionary_.build(values, present, summary.range);
  if (has_dictionary) {
    page_.clear();
    append_plain(values, dictionary_.first_rows());
    write_page(PageType::dictionary, Encoding::plain, dictionary_.first_rows().size(), summary, out);
    summary.dictionary_size = summary.stored_size;
  }
  for (size_t row = first_row, taken = 0; row < first_row + rows;) {
    size_t count = std::min(kPageRows, first_row + rows - row);
    if (!has_dictionary) count = rows_of_plain_page(values, row, count);
    const size_t until =
        static_cast<size_t>(std::ranges::lower_bound(present, row + count) - present.begin());
    append_levels(values, row, count);
    if (has_dictionary) {
      const auto width = static_cast<char>(std::bit_width((dictionary_.first_rows().size() - 1) | 1));
      page_.append({&width, 1});
      encode_runs({dictionary_.indexes() + taken, until - taken}, width, page_);
    } else {
      append_plain(values, present.subspan(taken, until - taken));
    }
    write_page(PageType::data, has_dictionary ? Encoding::dictionary : Encoding::plain, count, summary, out);
    row += count;
    taken = until;
  }
  return summary;
}

}  // namespace tablehaul::parquet
