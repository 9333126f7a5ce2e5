#include "format/parquet/page.h"

#include <algorithm>
#include <numeric>

#include "base/quantity.h"
#include "bytes/crc32.h"
#include "format/parquet/encodings.h"
#include "format/parquet/page_codec.h"
#include "table/values.h"

namespace tablehaul::parquet {
namespace {

constexpr size_t kMostPageRows = 128 * kMiB;

template <class T>
std::span<T> reset_span(Buffer& buffer, size_t count) {
  return {buffer.reset<T>(count), count};
}

Int128 read_big_endian(std::string_view bytes) {
  UInt128 bits = !bytes.empty() && bytes[0] < 0 ? ~UInt128{0} : 0;
  for (const char byte : bytes) {
    if (static_cast<Int128>(bits << 8) >> 8 != static_cast<Int128>(bits))
      throw corrupt("a decimal has too many digits");
    bits = bits << 8 | static_cast<uint8_t>(byte);
  }
  return static_cast<Int128>(bits);
}

// Nanoseconds of the day, then the Julian day.
Int128 read_int96(const char* bytes) {
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  return Int128{load<int32_t>(bytes + 8) - kJulianDayOf1970} * kTicksPerDay * 100 + load<int64_t>(bytes);
}

}  // namespace

PageHeader read_page_header(ThriftReader& in) {
  PageHeader header;
  const auto encoding = [&] { header.encoding = static_cast<Encoding>(in.size()); };
  in.structure([&](int field) {
    if (field == 1) header.type = static_cast<PageType>(in.size());
    if (field == 2 || field == 3) (field == 2 ? header.unpacked_size : header.stored_size) = in.size();
    if (field == 4) header.crc = static_cast<uint32_t>(in.integer());
    if (field != 5 && field != 7 && field != 8) return;
    in.structure([&](int inner) {
      if (inner == 1) header.count = in.size();
      if (inner == (field == 8 ? 4 : 2)) encoding();
      if (field == 8 && (inner == 5 || inner == 6))
        (inner == 5 ? header.definition_size : header.repetition_size) = in.size();
      if (field == 8 && inner == 7) header.is_compressed = in.boolean();
    });
  });
  const size_t levels_size = header.definition_size + header.repetition_size;
  if (header.count > kMostPageRows || header.unpacked_size > INT32_MAX || header.stored_size > INT32_MAX ||
      levels_size > std::min(header.stored_size, header.unpacked_size)) {
    throw corrupt("a page has an impossible size");
  }
  return header;
}

size_t taken_size(const StoredColumn& column) {
  if (column.physical == Physical::float32) return 4;
  if (column.physical < Physical::bytes) return column.physical == Physical::int96 ? 16 : 8;
  return has_fixed_width(column.field.type.kind) ? 16 : 0;
}

Page::Page(const StoredColumn& column, PageCodec codec, const PageHeader& header, Fetch fetch,
           std::shared_ptr<Page> dictionary, std::shared_ptr<SpareBuffers> spares)
    : column_(column),
      codec_(codec),
      header_(header),
      fetch_(std::move(fetch)),
      dictionary_(std::move(dictionary)),
      spares_(std::move(spares)) {
  if (header.encoding != Encoding::dictionary && header.encoding != Encoding::plain_dictionary)
    dictionary_.reset();
  if (header.type == PageType::dictionary) header_.encoding = Encoding::plain;
}

Page::~Page() {
  for (Buffer* buffer : {&bytes_, &values_, &indexes_}) spares_->take_back(*buffer);
}

void Page::decode_if_unclaimed() {
  if (!is_claimed_.load() && !is_claimed_.exchange(true)) decode_once();
}

void Page::decode_once() {
  if (is_decoded_) return;
  const std::scoped_lock lock(decoding_);
  if (is_decoded_) return;
  decode();
  fetch_ = nullptr;
  is_decoded_ = true;
}

// Returns the bytes after the levels.
std::string_view Page::read_levels(std::string_view bytes, size_t& present) {
  ByteReader in(bytes);
  in.take(header_.repetition_size);
  size_t size = header_.definition_size;
  if (header_.type == PageType::dictionary || !column_.is_optional) return in.rest().substr(size);
  if (header_.type == PageType::data) size = load<uint32_t>(in.take(sizeof(uint32_t)).data());
  const std::string_view runs = in.take(size);
  if (ByteReader first(runs); first.varint() == 2 * rows() && first.byte() == 1) return in.rest();
  const std::span<uint64_t> words = reset_span<uint64_t>(presence_, rows() / 64 + 1);
  decode_bits(runs, rows(), words);
  present = 0;
  for (size_t index = 0; uint32_t& before : reset_span<uint32_t>(counts_, words.size())) {
    before = static_cast<uint32_t>(present);
    present += static_cast<size_t>(std::popcount(words[index++]));
  }
  if (present == rows()) presence_.clear();
  return in.rest();
}

void Page::decode() {
  Buffer scratch;
  const std::string_view stored = fetch_(scratch);
  if (header_.crc && *header_.crc != crc32_of(stored)) throw corrupt("a page does not match its checksum");
  const size_t levels_size = header_.repetition_size + header_.definition_size;
  spares_->prepare(bytes_, header_.unpacked_size + 1);
  bytes_.append(stored.substr(0, levels_size));
  decompress_page(header_.is_compressed ? codec_ : PageCodec::none, stored.substr(levels_size),
                  header_.unpacked_size - levels_size, bytes_);
  spares_->take_back(scratch);
  size_t present = rows();
  const std::string_view bytes = read_levels(bytes_.view(), present);

  if (dictionary_) {
    dictionary_->decode_once();
    spares_->prepare(indexes_, present * sizeof(uint32_t));
    const std::span<uint32_t> indexes = reset_span<uint32_t>(indexes_, present);
    if (present > 0) {
      ByteReader in(bytes);
      const uint8_t width = in.byte();
      decode_runs(in.rest(), width, indexes);
      if (std::ranges::max(indexes) >= dictionary_->rows())
        throw corrupt("a page points past its dictionary");
    }
  } else if (present > 0) {
    decode_values(bytes, present);
  }
  if (plain_values_ == nullptr && (dictionary_ || taken_size(column_) > 0)) spares_->take_back(bytes_);
}

void Page::decode_values(std::string_view bytes, size_t count) {
  const Encoding encoding = header_.encoding;
  const size_t size = column_.value_size();
  ByteReader in(bytes);
  if (column_.physical == Physical::boolean && (encoding == Encoding::plain || encoding == Encoding::rle)) {
    Buffer scratch;
    const std::span<uint32_t> bits = reset_span<uint32_t>(scratch, count);
    const std::string_view packed =
        in.take(encoding == Encoding::rle ? load<uint32_t>(in.take(4).data()) : (count + 7) / 8);
    if (encoding == Encoding::rle) decode_runs(packed, 1, bits);
    auto* values = values_.reset<int64_t>(count);
    for (size_t i = 0; i < count; ++i)
      values[i] = (encoding == Encoding::rle ? static_cast<int>(bits[i]) : packed[i / 8] >> (i % 8)) & 1;
  } else if (encoding == Encoding::delta &&
             (column_.physical == Physical::int32 || column_.physical == Physical::int64)) {
    const std::span<int64_t> values = reset_span<int64_t>(values_, count);
    decode_deltas(in, values);
    for (int64_t& value : values.first(size == 4 ? count : 0)) {
      value =
          column_.is_unsigned ? int64_t{static_cast<uint32_t>(value)} : int64_t{static_cast<int32_t>(value)};
    }
  } else if (size > 0 && encoding == Encoding::plain) {
    widen(in.take(count * size).data(), count);
  } else if (size > 0 && encoding == Encoding::byte_stream_split) {
    const std::string_view streams = in.take(count * size);
    Buffer plain;
    char* out = plain.reset(count * size);
    for (size_t i = 0; i < count * size; ++i) out[i % count * size + i / count] = streams[i];
    bytes_.swap(plain);
    widen(bytes_.data(), count);
  } else {
    decode_strings(bytes, count);
  }
}

void Page::widen(const char* plain, size_t count) {
  const size_t size = column_.value_size();
  const auto each = [&]<class T>(T* values, auto read) {
    for (size_t i = 0; i < count; ++i) values[i] = read(plain + i * size);
  };
  if (column_.physical == Physical::int32) {
    const int64_t mask = column_.is_unsigned ? int64_t{UINT32_MAX} : -1;
    each(values_.reset<int64_t>(count), [=](const char* at) { return load<int32_t>(at) & mask; });
  } else if (column_.physical == Physical::int96) {
    each(values_.reset<Int128>(count), read_int96);
  } else if (column_.physical == Physical::fixed_bytes && column_.field.type.kind == Kind::decimal) {
    each(values_.reset<Int128>(count), [=](const char* at) { return read_big_endian({at, size}); });
  } else if (taken_size(column_) == 0) {
    each(values_.reset<Cell>(count), [&](const char* at) {
      return Cell{static_cast<uint32_t>(at - bytes_.data()), static_cast<uint32_t>(size)};
    });
  } else {
    plain_values_ = plain;
  }
}

void Page::decode_strings(std::string_view bytes, size_t count) {
  const bool is_delta =
      header_.encoding == Encoding::delta_lengths || header_.encoding == Encoding::delta_strings;
  if (column_.physical < Physical::bytes || (!is_delta && header_.encoding != Encoding::plain)) {
    throw corrupt("a page has an encoding that does not suit its type, or that is not supported");
  }
  if (is_delta) {
    decode_delta_strings(bytes, count);
  } else {
    ByteReader in(bytes);
    spares_->prepare(values_, count * sizeof(Cell));
    for (Cell& cell : reset_span<Cell>(values_, count)) {
      const std::string_view value = in.take(load<uint32_t>(in.take(sizeof(uint32_t)).data()));
      cell = {.offset = static_cast<uint32_t>(value.data() - bytes_.data()),
              .size = static_cast<uint32_t>(value.size())};
    }
  }
  if (taken_size(column_) == 0) return;
  Buffer cells;
  cells.swap(values_);
  for (size_t i = 0; Int128& value : reset_span<Int128>(values_, count)) {
    const Cell cell = cells.as<Cell>()[i++];
    const std::string_view stored = bytes_.view().substr(cell.offset, cell.size);
    value = column_.field.type.kind == Kind::uuid ? load<Int128>(stored.data()) : read_big_endian(stored);
  }
}

// Lengths, then bytes. With prefixes, each value starts with some of the one before.
void Page::decode_delta_strings(std::string_view bytes, size_t count) {
  ByteReader in(bytes);
  std::vector<int64_t> prefixes(count);
  std::vector<int64_t> sizes(count);
  if (header_.encoding == Encoding::delta_strings) decode_deltas(in, prefixes);
  decode_deltas(in, sizes);
  Buffer joined;
  Cell previous{};
  for (size_t i = 0; Cell& cell : reset_span<Cell>(values_, count)) {
    const auto prefix = static_cast<uint32_t>(prefixes[i]);
    const std::string_view suffix = in.take(static_cast<uint32_t>(sizes[i++]));
    if (prefix > previous.size || joined.size() > INT32_MAX) throw corrupt("a page of strings is malformed");
    cell = {.offset = static_cast<uint32_t>(joined.size()),
            .size = static_cast<uint32_t>(prefix + suffix.size())};
    joined.room(cell.size);
    joined.append(joined.view().substr(previous.offset, prefix));
    joined.append(suffix);
    previous = cell;
  }
  bytes_.swap(joined);
}

size_t Page::values_before(size_t row) const {
  if (presence_.empty()) return row;
  const uint64_t earlier = presence_.as<uint64_t>()[row / 64] & bits_below(row % 64);
  return counts_.as<uint32_t>()[row / 64] + static_cast<size_t>(std::popcount(earlier));
}

// Calls `visit(i, index)` for each of the rows that has a value, with its place among the source's values.
template <class Visit>
void Page::visit_values(size_t first, size_t count, Visit visit) const {
  const auto each = [&](auto index_of) {
    size_t value = values_before(first);
    if (presence_.empty()) {
      for (size_t i = 0; i < count; ++i) visit(i, index_of(value + i));
      return;
    }
    for_each_set_bit(presence_.data(), first, count, [&](size_t i) { visit(i, index_of(value++)); });
  };
  if (dictionary_) {
    each([indexes = indexes_.as<uint32_t>()](size_t value) { return size_t{indexes[value]}; });
  } else {
    each(std::identity());
  }
}

void Page::prefetch(size_t first, size_t count) const {
  if (!is_decoded_) return;
  const size_t size = dictionary_                ? sizeof(uint32_t)
                      : taken_size(column_) == 0 ? sizeof(Cell)
                                                 : taken_size(column_);
  const char* const values = dictionary_ ? indexes_.data() : fixed_values();
  const size_t end = values_before(first + count) * size;
  for (size_t at = values_before(first) * size; at < end; at += 64) __builtin_prefetch(values + at);
}

void Page::take(size_t first, size_t count, Column& column, size_t at) {
  decode_once();
  const Page& source = dictionary_ ? *dictionary_ : *this;
  const size_t size = taken_size(column_);
  const bool has_nulls = !presence_.empty();
  if (has_nulls) {
    for_each_stretch(presence_.data(), first, count, [&](size_t done, size_t some, uint64_t present) {
      column.set_nulls(at + done, present ^ bits_below(some));
    });
  }
  if (size == 0 && !has_nulls && !dictionary_) {
    append_cells(bytes_.data(), count, column, at,
                 [cells = values_.as<Cell>() + first](size_t i) { return cells[i]; });
    return;
  }
  if (size == 0) {
    // Where each value is goes first, in the place of its offset, so that NULLs cost no branch.
    static_assert(sizeof(Cell) == sizeof(size_t));
    char* places = column.offsets.data() + (at + 1) * sizeof(Cell);
    if (has_nulls) std::memset(places, 0, count * sizeof(Cell));
    visit_values(first, count, [=, cells = source.values_.as<Cell>()](size_t i, size_t index) {
      store(places + i * sizeof(Cell), cells[index]);
    });
    append_cells(source.bytes_.data(), count, column, at,
                 [=](size_t i) { return load<Cell>(places + i * sizeof(Cell)); });
    return;
  }
  char* out = column.data.data() + at * size;
  if (has_nulls) std::memset(out, 0, count * size);
  const auto take_fixed = [&, values = source.fixed_values()]<size_t kSize> {
    visit_values(first, count, [=](size_t i, size_t index) {
      std::memcpy(out + i * kSize, values + index * kSize, kSize);
    });
  };
  size == 4   ? take_fixed.operator()<4>()
  : size == 8 ? take_fixed.operator()<8>()
              : take_fixed.operator()<16>();
}

}  // namespace tablehaul::parquet
