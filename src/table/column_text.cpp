#include "table/column_text.h"

#include "bytes/simd.h"
#include "table/value_text.h"

namespace tablehaul {
namespace {

// `longest` is the most text that one value gives.
template <class T, class Write>
[[gnu::flatten, gnu::noinline]] void write_each(const Column& column, Column& text, size_t longest,
                                                Write write) {
  const size_t rows = column.rows;
  const T* values = column.data.as<T>();
  size_t* offsets = text.begin_offsets();
  char* const start = text.data.room(rows * longest + kMaxValueText);
  char* out = start;
  // A NULL ends where the row before it does.
  const bool has_nulls = column.null_count > 0;
  if (has_nulls) std::fill_n(offsets + 1, rows, 0);
  column.for_each_value([&](size_t row) {
    out = write(out, values[row]);
    offsets[row + 1] = static_cast<size_t>(out - start);
  });
  for (size_t row = 1, end = 0; has_nulls && row <= rows; ++row)
    offsets[row] = end = std::max(end, offsets[row]);
  text.data.set_end(out);
}

void write_binary(const Column& column, Column& text) {
  simd::write_hex(column.data.view(), text.data.reset(2 * column.data.size()));
  size_t* offsets = text.begin_offsets();
  for (size_t row = 1; row <= column.rows; ++row) offsets[row] = 2 * column.offsets.as<size_t>()[row];
}

}  // namespace

std::string text_at(const Column& column, size_t row) {
  if (is_text(column.type.kind)) return std::string(column.bytes_at(row));
  Column value;
  Column scratch;
  take_rows(column, {&row, 1}, value);
  return std::string(as_text(value, scratch).bytes_at(0));
}

const Column& as_text(const Column& column, Column& scratch) {
  const int scale = column.type.scale;
  const auto floats = [](char* out, auto value) { return write_float(out, value); };
  if (is_text(column.type.kind)) return column;
  scratch.data.clear();
  scratch.rows = column.rows;
  switch (column.type.kind) {
    case Kind::string:
    case Kind::number:
    case Kind::variant: break;
    case Kind::boolean:
    case Kind::uint8:
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
      write_each<int64_t>(column, scratch, 20,
                          [](char* out, int64_t value) { return write_integer(out, value); });
      break;
    case Kind::float32: write_each<float>(column, scratch, 24, floats); break;
    case Kind::float64: write_each<double>(column, scratch, 24, floats); break;
    case Kind::decimal:
      write_each<Int128>(column, scratch, 42,
                         [=](char* out, Int128 value) { return write_decimal(out, value, scale); });
      break;
    case Kind::date:
      write_each<int32_t>(column, scratch, 10, [](char* out, int32_t day) { return write_date(out, day); });
      break;
    case Kind::time:
      write_each<int64_t>(column, scratch, 16,
                          [=](char* out, int64_t ticks) { return write_time(out, ticks, scale); });
      break;
    case Kind::timestamp:
      write_each<int64_t>(column, scratch, 27,
                          [=](char* out, int64_t ticks) { return write_timestamp(out, ticks, scale); });
      break;
    case Kind::timestamp_offset:
      write_each<OffsetTimestamp>(column, scratch, 33, [=](char* out, OffsetTimestamp value) {
        return write_offset_timestamp(out, value, scale);
      });
      break;
    case Kind::uuid: write_each<Uuid>(column, scratch, 36, write_uuid); break;
    case Kind::binary: write_binary(column, scratch); break;
  }
  scratch.type = {};
  scratch.marks.clear();
  if (column.null_count > 0) scratch.marks.append(column.marks.view());
  scratch.copy_nulls(column);
  return scratch;
}

}  // namespace tablehaul
