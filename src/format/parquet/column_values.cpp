#include "format/parquet/column_values.h"

#include <bit>

#include "table/convert.h"
#include "table/number_text.h"

namespace tablehaul::parquet {

void ColumnValues::clear() {
  rows_ = 0;
  presence_.clear();
  bytes_.clear();
  *words_.reset<int64_t>(1) = 0;
  if (!holds_bytes()) words_.clear();
}

template <class T, class Convert>
void ColumnValues::append_words(const Column& column, const T* values, Convert convert) {
  auto* out = reinterpret_cast<int64_t*>(words_.room((column.rows - column.null_count) * sizeof(int64_t)));
  column.for_each_value([&](size_t row) { *out++ = convert(values[row], row); });
  words_.set_end(reinterpret_cast<char*>(out));
}

// For values of sixteen bytes.
template <class T, class Convert>
void ColumnValues::append_sixteens(const Column& column, Convert convert) {
  char* out = bytes_.room(column.data.size());
  append_words(column, column.data.as<T>(), [&, start = bytes_.data()](const T& value, size_t row) {
    store(out, convert(value, row));
    return (out += sizeof(T)) - start;
  });
  bytes_.set_end(out);
}

void ColumnValues::append_presence(const Column& column) {
  presence_.room(column.rows / 8 + 1);
  for_each_stretch(column.validity.data(), 0, column.rows, [&](size_t done, size_t, uint64_t bits) {
    append_bits(presence_.data(), rows_ + done, bits);
  });
  rows_ += column.rows;
  presence_.set_size((rows_ + 7) / 8);
}

void ColumnValues::append_bytes(const Column& column) {
  append_words(column, column.offsets.as<int64_t>() + 1,
               [start = std::ssize(bytes_.view())](int64_t end, size_t) { return start + end; });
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
    append_words(column, column.data.as<int64_t>(), to_unit);
    return;
  }
  append_words(column, column.data.as<OffsetTimestamp>(), [&](OffsetTimestamp value, size_t row) {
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
    append_words(column, column.data.as<Int128>(), check);
    return;
  }
  append_sixteens<Int128>(column, [&](Int128 value, size_t row) {
    check(value, row);
    return std::array{std::byteswap(static_cast<uint64_t>(value >> 64)),
                      std::byteswap(static_cast<uint64_t>(value))};
  });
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
  } else if (type.kind == Kind::uuid) {
    append_sixteens<Uuid>(column, [](const Uuid& value, size_t) { return value; });
  } else if (holds_bytes()) {
    append_bytes(column);
  } else if (type.kind == Kind::date || type.kind == Kind::float32) {
    append_words(column, column.data.as<std::array<char, 4>>(),
                 [](auto bits, size_t) { return std::bit_cast<int32_t>(bits); });
  } else {
    append_words(column, column.data.as<std::array<char, 8>>(),
                 [](auto bits, size_t) { return std::bit_cast<int64_t>(bits); });
  }
}

}  // namespace tablehaul::parquet
