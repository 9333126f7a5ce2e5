#include "db/mssql/tds/value_decoder.h"

#include <fmt/format.h>

#include <bit>
#include <map>
#include <memory>

#include "db/mssql/tds/collation.h"
#include "table/column_text.h"
#include "table/transcode.h"
#include "table/values.h"

namespace tablehaul::tds {
namespace {

[[noreturn, gnu::cold]] void refuse_value(const Place& place, size_t row) {
  throw ImpossibleValue(
      malformed(fmt::format("row {}, column \"{}\" holds a value that is impossible for its type",
                            place.first_row + row + 1, place.column)),
      row);
}

// `convert` takes a value's bytes and a flag to set if they are impossible.
template <class T, class Convert>
ColumnDecoder decoder_of(const Type& type, Convert convert) {
  return [=](const RawColumn& raw, Column& column, const Place& place) {
    gather_values<T>(raw, type, column, [&place, convert](std::string_view bytes, size_t row) {
      bool impossible = false;
      const T value = convert(bytes, impossible);
      if (impossible) [[unlikely]] {
        refuse_value(place, row);
      }
      return value;
    });
  };
}

// For values that all have the column's size. Reading past a short one stays within the buffer's padding.
template <class T, class Convert>
ColumnDecoder sized(const ColumnInfo& info, Convert convert) {
  return decoder_of<T>(info.field.type,
                       [size = info.size, convert](std::string_view bytes, bool& impossible) {
                         impossible = bytes.size() != size;
                         return convert(bytes.data(), impossible);
                       });
}

template <class T, class Wire>
ColumnDecoder plain(const ColumnInfo& info) {
  return sized<T>(info,
                  [](const char* bytes, bool& /*impossible*/) { return static_cast<T>(load<Wire>(bytes)); });
}

ColumnDecoder integer_decoder(const ColumnInfo& info) {
  switch (info.size) {
    case 1: return plain<int64_t, uint8_t>(info);
    case 2: return plain<int64_t, int16_t>(info);
    case 4: return plain<int64_t, int32_t>(info);
    default: return plain<int64_t, int64_t>(info);
  }
}

ColumnDecoder money_decoder(const ColumnInfo& info) {
  if (info.size == 4) return plain<Int128, int32_t>(info);
  // The high half comes first.
  return sized<Int128>(info, [](const char* bytes, bool& /*impossible*/) {
    return static_cast<int64_t>(std::rotl(load<uint64_t>(bytes), 32));
  });
}

// A sign, then up to 16 bytes of magnitude; servers send as few as the value needs.
ColumnDecoder decimal_decoder(const ColumnInfo& info) {
  static constexpr auto kMasks = [] {
    std::array<UInt128, 32> masks{};
    for (size_t size = 2; size <= 17; ++size) masks[size] = ~UInt128{0} >> (8 * (17 - size));
    return masks;
  }();
  return decoder_of<Int128>(info.field.type, [](std::string_view bytes, bool& impossible) {
    const UInt128 magnitude = load<UInt128>(bytes.data() + 1) & kMasks[bytes.size() % kMasks.size()];
    const auto sign = load<uint8_t>(bytes.data());
    impossible = bytes.size() - 1 > 16 || sign > 1 || (magnitude >> 127) != 0;
    const auto negative = static_cast<UInt128>(Int128{sign} - 1);
    return static_cast<Int128>((magnitude ^ negative) - negative);
  });
}

ColumnDecoder datetime_decoder(const ColumnInfo& info) {
  if (info.size == 4) {
    return sized<int64_t>(info, [](const char* bytes, bool& impossible) {
      const int64_t minutes = load<uint16_t>(bytes + 2);
      impossible |= minutes >= kTicksPerDay / kTicksPerMinute;
      return (load<uint16_t>(bytes) + kDayOf1900) * kTicksPerDay + minutes * kTicksPerMinute;
    });
  }
  return sized<int64_t>(info, [](const char* bytes, bool& impossible) -> int64_t {
    const int64_t day = int64_t{load<int32_t>(bytes)} + kDayOf1900;
    // From 300ths of a second to the millisecond that SQL Server shows: .000, .003 or .007.
    const int64_t ticks = (int64_t{load<uint32_t>(bytes + 4)} * 10 + 1) / 3 * (kTicksPerSecond / 1000);
    impossible |= day < kFirstDay || day > kLastDay || ticks >= kTicksPerDay;
    return impossible ? 0 : day * kTicksPerDay + ticks;
  });
}

int32_t read_day(const char* bytes, bool& impossible) {
  const int32_t day = static_cast<int32_t>(load<uint32_t>(bytes) & 0xFFFFFF) + kFirstDay;
  impossible |= day > kLastDay;
  return std::min(day, kLastDay);
}

// The time of day that starts a time, datetime2 or datetimeoffset: three to five bytes, in the column's unit.
class TimeLayout {
 public:
  TimeLayout(const ColumnInfo& info, size_t bytes_after)
      : size_(info.size - bytes_after),
        mask_((uint64_t{1} << (8 * size_)) - 1),
        unit_(static_cast<uint64_t>(kPowersOfTen.at(size_t{kTickDigits} - info.field.type.scale))) {}

  int64_t time(const char* bytes, bool& impossible) const {
    const uint64_t ticks = (load<uint64_t>(bytes) & mask_) * unit_;
    impossible |= ticks >= kTicksPerDay;
    return static_cast<int64_t>(ticks);
  }

  int64_t timestamp(const char* bytes, bool& impossible) const {
    return time(bytes, impossible) + read_day(bytes + size_, impossible) * kTicksPerDay;
  }

  // The wire has UTC, and the offset to show it in.
  OffsetTimestamp with_offset(const char* bytes, bool& impossible) const {
    const OffsetTimestamp value{.utc_ticks = timestamp(bytes, impossible),
                                .offset_minutes = load<int16_t>(bytes + size_ + 3)};
    const int64_t local = value.utc_ticks + value.offset_minutes * kTicksPerMinute;
    impossible |= std::abs(value.offset_minutes) > int64_t{14} * 60 || !is_in_calendar(local);
    return value;
  }

 private:
  size_t size_;
  uint64_t mask_;
  uint64_t unit_;
};

void require_whole_units(const Column& column, const Place& place) {
  const size_t* offsets = column.offsets.as<size_t>();
  size_t all = 0;
  for (size_t row = 0; row <= column.rows; ++row) all |= offsets[row];
  if (all % 2 == 0) return;
  for (size_t row = 0; row < column.rows; ++row) {
    if (offsets[row + 1] % 2 != 0) refuse_value(place, row);
  }
}

ColumnDecoder bytes_decoder(const ColumnInfo& info) {
  const bool has_code_page = info.encoding == Encoding::code_page_text && info.code_page != kUtf8CodePage;
  const CodePage* page = has_code_page ? &CodePage::numbered(info.code_page) : nullptr;
  return [type = info.field.type, encoding = info.encoding, page, scratch = std::make_shared<Buffer>()](
             const RawColumn& raw, Column& column, const Place& place) {
    gather_bytes(raw, type, column);
    if (encoding == Encoding::utf16_text) {
      require_whole_units(column, place);
      transcode_utf16(column, *scratch, place);
    } else if (page != nullptr) {
      transcode_code_page(column, *page, *scratch, place);
    } else if (encoding == Encoding::code_page_text) {
      transcode_utf8(column, *scratch, place);
    }
  };
}

// Each value brings its own type, so it goes through that type's decoder as a column of one row.
class VariantDecoder {
 public:
  void decode(const RawColumn& raw, Column& column, const Place& place) {
    gather_appending(
        raw, {.kind = Kind::variant}, column, [&](std::string_view value, size_t row, Buffer& out) {
          MemoryCursor in(value);
          in.take(1);
          in.counted_bytes<uint8_t>();
          const std::string_view type = value.substr(0, value.size() - in.rest().size());
          const Cell cell{.offset = 0, .size = static_cast<uint32_t>(in.rest().size())};
          decoder_for(type)(
              {.bytes = in.rest().data(), .cells = &cell, .stride = 1, .rows = 1}, typed_,
              {.column = place.column, .first_row = place.first_row + row, .losses = place.losses});
          out.append(as_text(typed_, text_).data.view());
        });
  }

 private:
  const ColumnDecoder& decoder_for(std::string_view type) {
    if (const auto known = decoders_.find(type); known != decoders_.end()) return known->second;
    if (decoders_.size() > 256) decoders_.clear();
    MemoryCursor in(type);
    return decoders_.emplace(type, make_value_decoder(read_variant_type(in))).first->second;
  }

  std::map<std::string, ColumnDecoder, std::less<>> decoders_;
  Column typed_;
  Column text_;
};

}  // namespace

ColumnDecoder make_value_decoder(const ColumnInfo& info) {
  switch (info.encoding) {
    case Encoding::bit:
      return sized<int64_t>(info,
                            [](const char* bytes, bool& /*impossible*/) { return *bytes != 0 ? 1 : 0; });
    case Encoding::integer: return integer_decoder(info);
    case Encoding::floating: return info.size == 4 ? plain<float, float>(info) : plain<double, double>(info);
    case Encoding::money: return money_decoder(info);
    case Encoding::decimal: return decimal_decoder(info);
    case Encoding::datetime: return datetime_decoder(info);
    case Encoding::date:
      return sized<int32_t>(info, [](const char* bytes, bool& bad) { return read_day(bytes, bad); });
    case Encoding::time:
      return sized<int64_t>(info, [layout = TimeLayout(info, 0)](const char* bytes, bool& bad) {
        return layout.time(bytes, bad);
      });
    case Encoding::datetime2:
      return sized<int64_t>(info, [layout = TimeLayout(info, 3)](const char* bytes, bool& bad) {
        return layout.timestamp(bytes, bad);
      });
    case Encoding::datetimeoffset:
      return sized<OffsetTimestamp>(info, [layout = TimeLayout(info, 5)](const char* bytes, bool& bad) {
        return layout.with_offset(bytes, bad);
      });
    case Encoding::guid:
      return sized<Uuid>(
          info, [](const char* bytes, bool& /*impossible*/) { return swap_guid_groups(load<Uuid>(bytes)); });
    case Encoding::variant:
      return std::bind_front(&VariantDecoder::decode, std::make_shared<VariantDecoder>());
    case Encoding::binary:
    case Encoding::code_page_text:
    case Encoding::utf16_text: break;
  }
  return bytes_decoder(info);
}

}  // namespace tablehaul::tds
