#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"
#include "format/teradata/columns.h"
#include "table/convert.h"
#include "table/number_text.h"
#include "table/transcode.h"
#include "table/value_text.h"

namespace tablehaul::teradata {
namespace {

using Form = StoredColumn::Form;

[[noreturn, gnu::cold]] void refuse(const Place& place, size_t row, const Field& field) {
  place.refuse(row, fmt::format("the bytes are no value of type {}", field.source_type), "");
}

template <class T, class Stored>
ColumnDecoder widening(const Field& field) {
  return [&field](const RawColumn& raw, Column& column, const Place& place) {
    const Int128 largest = std::is_same_v<T, Int128> ? kWidePowersOfTen.at(field.type.precision) - 1 : 0;
    gather_values<T>(raw, field.type, column, [&](std::string_view bytes, size_t row) {
      const auto value = load<Stored>(bytes.data());
      if constexpr (std::is_same_v<T, Int128>) {
        if (value > static_cast<Stored>(largest) || value < -static_cast<Stored>(largest))
          refuse(place, row, field);
      } else if constexpr (std::is_same_v<T, double>) {
        if (!std::isfinite(value)) refuse(place, row, field);
      }
      return static_cast<T>(value);
    });
  };
}

template <class T>
ColumnDecoder signed_decoder(const StoredColumn& column) {
  switch (column.size) {
    case 1: return widening<T, int8_t>(column.field);
    case 2: return widening<T, int16_t>(column.field);
    case 4: return widening<T, int32_t>(column.field);
    case 8: return widening<T, int64_t>(column.field);
    default: return widening<T, T>(column.field);
  }
}

// yyyymmdd less 19,000,000.
[[gnu::always_inline]] inline std::optional<int32_t> day_in(const char* bytes) {
  const uint32_t digits = load<uint32_t>(bytes) + 19'000'000;
  return day_of(digits / 10'000, digits / 100 % 100, digits % 100);
}

ColumnDecoder date_decoder(const Field& field, bool has_indicators) {
  return [&field, has_indicators](const RawColumn& raw, Column& column, const Place& place) {
    gather_values<int32_t>(raw, field.type, column, [&](std::string_view bytes, size_t row) {
      const std::optional<int32_t> day = day_in(bytes.data());
      if (day) [[likely]] {
        return *day;
      }
      if (has_indicators || load<int32_t>(bytes.data()) != 0) refuse(place, row, field);
      column.set_null(row);
      return 0;
    });
  };
}

// A scale of two bytes, then up to 17 in two's complement. No bytes at all are zero.
std::optional<std::string> number_text(std::string_view bytes) {
  if (bytes.empty()) return "0";
  const int scale = load<int16_t>(bytes.data());
  if (bytes.size() < 3 || std::abs(scale) > 200) return std::nullopt;
  std::vector<uint8_t> magnitude(bytes.rbegin(), bytes.rend() - 2);
  const bool is_negative = magnitude.front() >= 0x80;
  for (int carry = 1;
       uint8_t& byte : std::views::reverse(std::span(magnitude).first(is_negative ? magnitude.size() : 0))) {
    carry += static_cast<uint8_t>(~byte);
    byte = static_cast<uint8_t>(std::exchange(carry, carry >> 8));
  }
  if (std::ranges::none_of(magnitude, std::identity())) return "0";
  std::string digits(static_cast<size_t>(std::max(-scale, 0)), '0');  // the last first
  while (std::ranges::any_of(magnitude, std::identity()) || std::ssize(digits) <= scale) {
    int rest = 0;
    for (uint8_t& byte : magnitude) {
      rest = rest << 8 | byte;
      byte = static_cast<uint8_t>(std::exchange(rest, rest % 10) / 10);
    }
    digits += static_cast<char>('0' + rest);
  }
  if (scale > 0) digits.insert(static_cast<size_t>(scale), ".");
  if (is_negative) digits += '-';
  return std::string(digits.rbegin(), digits.rend());
}

std::optional<Int128> scaled_number(std::string_view bytes, const Type& type) {
  if (bytes.empty()) return 0;
  if (bytes.size() < 3 || bytes.size() > 18)
    return parse_number(number_text(bytes).value_or("")).and_then([&](const Number& number) {
      return number.scaled(type.scale);
    });
  const auto unused_bits = static_cast<int>(8 * (18 - bytes.size()));
  const Int128 value = static_cast<Int128>(load<UInt128>(bytes.data() + 2) << unused_bits) >> unused_bits;
  if (load<int16_t>(bytes.data()) == type.scale) return value;
  return Number{
      .is_negative = value < 0, .digits = magnitude_of<UInt128>(value), .scale = load<int16_t>(bytes.data())}
      .scaled(type.scale);
}

ColumnDecoder number_decoder(const Field& field) {
  return [&field](const RawColumn& raw, Column& column, const Place& place) {
    if (field.type.kind == Kind::decimal) {
      gather_values<Int128>(raw, field.type, column, [&](std::string_view bytes, size_t row) {
        const std::optional<Int128> value = scaled_number(bytes, field.type);
        if (!value ||
            magnitude_of<UInt128>(*value) >= static_cast<UInt128>(kWidePowersOfTen.at(field.type.precision)))
          refuse(place, row, field);
        return *value;
      });
      return;
    }
    gather_appending(raw, field.type, column, [&](std::string_view bytes, size_t row, Buffer& out) {
      const std::optional<std::string> text = number_text(bytes);
      if (!text) refuse(place, row, field);
      out.append(*text);
    });
  };
}

// A time starts with its microseconds. Then a timestamp has the year, month and day; and both the hour and
// minute.
char* write_bound(char* out, std::string_view bytes, const StoredColumn& column) {
  if (column.bounds == Kind::date)
    return day_in(bytes.data())
        .transform([&](int32_t day) { return write_date(out, day); })
        .value_or(nullptr);
  const auto byte = [&](size_t from_end) { return static_cast<uint8_t>(bytes[bytes.size() - from_end]); };
  const auto microseconds = load<uint32_t>(bytes.data());
  const std::optional<int32_t> day =
      column.bounds == Kind::time ? 0 : day_of(load<uint16_t>(bytes.data() + 4), byte(4), byte(3));
  if (!day || byte(2) > 23 || byte(1) > 59 || microseconds >= 60'000'000) return nullptr;
  const int64_t ticks = (byte(2) * 60 + byte(1)) * kTicksPerMinute + int64_t{microseconds} * 10;
  return column.bounds == Kind::time ? write_time(out, ticks, column.digits)
                                     : write_timestamp(out, *day * kTicksPerDay + ticks, column.digits);
}

// As Teradata shows it: ('2005-02-03', '2006-02-04').
ColumnDecoder period_decoder(const StoredColumn& stored) {
  return [&stored](const RawColumn& raw, Column& column, const Place& place) {
    gather_appending(raw, stored.field.type, column, [&](std::string_view bytes, size_t row, Buffer& out) {
      if (bytes.empty()) return column.set_null(row);
      if (bytes.size() != stored.size) refuse(place, row, stored.field);
      for (const size_t half : {size_t{0}, bytes.size() / 2}) {
        out.append(half == 0 ? "('" : "', '");
        const char* end = write_bound(out.room(kMaxValueText), bytes.substr(half, bytes.size() / 2), stored);
        if (end == nullptr) refuse(place, row, stored.field);
        out.set_end(end);
      }
      out.append("')");
    });
  };
}

// In place. `keep` gives the part of each value that stays.
template <class Keep>
void shorten_values(Column& column, Keep keep) {
  size_t* offsets = column.offsets.as<size_t>();
  char* const bytes = column.data.data();
  size_t end = 0;
  for (size_t row = 0, start = 0; row < column.rows; ++row) {
    const std::string_view kept = keep(std::string_view(bytes + start, offsets[row + 1] - start), row);
    for (const char byte : kept) bytes[end++] = byte;
    start = std::exchange(offsets[row + 1], end);
  }
  column.data.set_size(end);
}

// Whether every value has so many spaces after its first `length` bytes.
bool is_blank_after(const RawColumn raw, size_t length, size_t blanks) {
  uint64_t seen = 0;
  for (size_t row = 0; row < raw.rows; ++row) {
    if (raw[row].size == Cell::kNull) continue;
    const char* padding = raw.bytes + raw[row].offset + length;
    for (size_t at = 0; at < blanks; at += 8)
      seen |= (load<uint64_t>(padding + at) ^ 0x2020202020202020)
              << (8 * (8 - std::min<size_t>(8, blanks - at)));
  }
  return seen == 0;
}

// A CHAR is padded to the most bytes that its characters could take. Only the spaces within its length are
// part of it.
ColumnDecoder padded_decoder(const StoredColumn& stored, const Session& session) {
  const size_t length = stored.field.type.length;
  return [&stored, length, is_wide = session.encoding.starts_with("utf-16"),
          decode = make_text_decoder(stored.field.type, session.encoding)](
             const RawColumn& raw, Column& column, const Place& place) {
    if (!is_wide && is_blank_after(raw, length, stored.size - length)) {
      column.reset(stored.field.type, raw.rows);
      column.begin_offsets();
      append_cells(raw.bytes, raw.rows, column, 0, [raw, length](size_t row) {
        return raw[row].size == Cell::kNull
                   ? kNullCell
                   : Cell{.offset = raw[row].offset, .size = static_cast<uint32_t>(length)};
      });
      if (simdutf::validate_ascii(column.data.data(), column.data.size())) return;
    }
    decode(raw, column, place);
    shorten_values(column, [length](std::string_view value, size_t /*row*/) {
      const size_t surplus =
          std::max(simdutf::utf16_length_from_utf8(value.data(), value.size()), length) - length;
      return value.substr(0, std::max(value.find_last_not_of(' ') + 1, value.size() - surplus));
    });
  };
}

// Times are text.
ColumnDecoder spelled_decoder(const StoredColumn& stored, const Session& session, bool has_indicators) {
  return [&stored, has_indicators, text = std::make_shared<Column>(),
          decode = make_text_decoder(stored.field.type.kind == Kind::string ? stored.field.type : Type{},
                                     session.encoding)](const RawColumn& raw, Column& column,
                                                        const Place& place) {
    const Type& type = stored.field.type;
    Column& spelled = type.kind == Kind::string ? column : *text;
    decode(raw, spelled, place);
    if (stored.form == Form::interval || !has_indicators) {
      shorten_values(spelled, [&](std::string_view value, size_t row) {
        const std::string_view kept =
            value.find_first_not_of(std::string_view(" \0", 2)) == std::string_view::npos ? "" : trim(value);
        if (kept.empty() && !spelled.is_null(row)) spelled.set_null(row);
        if (kept.find_first_not_of("0123456789+-:. ") != std::string_view::npos)
          refuse(place, row, stored.field);
        return kept;
      });
    }
    if (type.kind == Kind::string) return;
    Losses none;
    convert_text(spelled, {.type = type, .spelled = Spelled::as_we_write}, column, none,
                 [&](size_t row, Misfit misfit) {
                   place.refuse(row, describe_misfit(spelled.bytes_at(row), stored.field.source_type, misfit),
                                "");
                 });
  };
}

}  // namespace

ColumnDecoder make_decoder(const StoredColumn& column, const Session& session, bool has_indicators) {
  const Field& field = column.field;
  switch (column.form) {
    case Form::integer: return signed_decoder<int64_t>(column);
    case Form::decimal: return signed_decoder<Int128>(column);
    case Form::floating: return widening<double, double>(field);
    case Form::number: return number_decoder(field);
    case Form::date: return date_decoder(field, has_indicators);
    case Form::period: return period_decoder(column);
    case Form::spelled:
    case Form::interval: return spelled_decoder(column, session, has_indicators);
    case Form::characters:
      return column.prefix == 0 ? padded_decoder(column, session)
                                : make_text_decoder(field.type, session.encoding);
    case Form::bytes: break;
  }
  return [&field](const RawColumn& raw, Column& values, const Place& /*place*/) {
    gather_bytes(raw, field.type, values);
  };
}

}  // namespace tablehaul::teradata
