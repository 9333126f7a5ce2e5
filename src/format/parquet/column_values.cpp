#include "format/parquet/column_values.h"

#include <bit>

#include "table/convert.h"
#include "table/number_text.h"

namespace tablehaul::parquet {

void ColumnValues::clear() {
  rows_ = 0;
  has_nulls_ = false;
  presence_.clear();
  bytes_.clear();
  *words_.reset<int64_t>(1) = 0;
  if (!holds_bytes()) words_.clear();
}

template <class T, class Convert>
void ColumnValues::append_words(const Column& column, Convert convert) {
  const size_t rows = column.rows;
  const T* values = column.data.as<T>();
  auto* out = reinterpret_cast<int64_t*>(words_.room(rows * sizeof(int64_t)));
  for (size_t row = 0; row < rows; ++row) out[row] = convert(values[row], row);
  words_.set_end(reinterpret_cast<char*>(out + rows));
}

void ColumnValues::append_presence(const Column& column) {
  if (column.null_count > 0 && !std::exchange(has_nulls_, true))
    std::memset(presence_.reset(rows_), 1, rows_);
  if (has_nulls_) {
    char* out = presence_.room(column.rows);
    // Spreads eight bits over eight bytes.
    for (size_t row = 0; row < column.rows; row += 8) {
      const uint64_t spread =
          column.validity.as<uint8_t>()[row / 8] * uint64_t{0x0101010101010101} & 0x8040201008040201;
      store(out + row, (spread + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101);
    }
    presence_.set_end(out + column.rows);
  }
  rows_ += column.rows;
}

void ColumnValues::append_bytes(const Column& column) {
  const auto start = static_cast<int64_t>(bytes_.size());
  const bool is_fixed = has_fixed_width(column.type.kind);
  const auto* offsets = column.offsets.as<int64_t>();
  auto* ends = reinterpret_cast<int64_t*>(words_.room(column.rows * sizeof(int64_t)));
  for (size_t row = 0; row < column.rows; ++row)
    ends[row] = start + (is_fixed ? static_cast<int64_t>(16 * (row + 1)) : offsets[row + 1]);
  words_.set_end(reinterpret_cast<char*>(ends + column.rows));
  bytes_.append(column.data.view());
}

void ColumnValues::append_times(const Column& column, const Place& place) {
  const bool in_nanoseconds = stored_->second_digits == 9;
  const auto to_unit = [&](int64_t ticks, size_t row) {
    int64_t units = ticks / 10;
    if (in_nanoseconds && __builtin_mul_overflow(ticks, 100, &units)) [[unlikely]] {
      place.refuse(row, "Parquet's nanoseconds reach only from 1677 to 2262",
                   "Leave --parquet-timestamps at micro.");
    }
    if (!in_nanoseconds && ticks % 10 != 0) [[unlikely]] {
      place.lose(Loss::time_precision, row,
                 "the time has a seventh fraction digit, and Parquet keeps microseconds",
                 "Pass --parquet-timestamps nano", "cut it");
      if (ticks < 0) --units;
    }
    return units;
  };
  if (column.type.kind != Kind::timestamp_offset) {
    append_words<int64_t>(column, to_unit);
    return;
  }
  append_words<OffsetTimestamp>(column, [&](OffsetTimestamp value, size_t row) {
    if (value.offset_minutes != 0) {
      place.lose(Loss::time_offset, row, "the time has an offset, and Parquet keeps only the instant",
                 "Read the column as text", "write it in UTC");
    }
    return to_unit(value.utc_ticks, row);
  });
}

void ColumnValues::append_decimals(const Column& column, const Place& place) {
  const Int128 largest = kWidePowersOfTen.at(stored_->field.type.precision) - 1;
  const auto check = [&](Int128 value, size_t row) {
    if (static_cast<UInt128>(value) + static_cast<UInt128>(largest) > 2 * static_cast<UInt128>(largest))
        [[unlikely]] {
      place.refuse(row, "the value has more digits than its type", "Read the column with a wider type.");
    }
    return static_cast<int64_t>(value);
  };
  if (!holds_bytes()) {
    append_words<Int128>(column, check);
    return;
  }
  append_bytes(column);
  char* first = bytes_.data() + bytes_.size() - column.data.size();
  for (size_t row = 0; row < column.rows; ++row) {
    const Int128 value = column.data.as<Int128>()[row];
    check(value, row);
    store(first + 16 * row, std::array{std::byteswap(static_cast<uint64_t>(value >> 64)),
                                       std::byteswap(static_cast<uint64_t>(value))});
  }
}

void ColumnValues::append(const Column& column, const Place& place, Column& scratch) {
  const Type& type = stored_->field.type;
  if (is_text(column.type.kind) && !is_text(type.kind)) {
    convert_text(column, {.type = type, .spelled = Spelled::as_we_write}, scratch, *place.losses,
                 [&](size_t row, Misfit misfit) {
                   place.refuse(
                       row, describe_misfit(column.bytes_at(row), name_of(type), misfit),
                       "Read the column as text: with a CAST from a database, or --type from a file.");
                 });
    append(scratch, place, scratch);
    return;
  }
  append_presence(column);
  if (has_seconds(type.kind)) {
    append_times(column, place);
  } else if (type.kind == Kind::decimal) {
    append_decimals(column, place);
  } else if (holds_bytes()) {
    append_bytes(column);
  } else if (type.kind == Kind::date || type.kind == Kind::float32) {
    append_words<std::array<char, 4>>(column, [](auto bits, size_t) { return std::bit_cast<int32_t>(bits); });
  } else {
    words_.append(column.data.view());
  }
}

}  // namespace tablehaul::parquet
