#include "db/mssql/tds/bulk_strings.h"

#include <simdutf.h>

#include "base/text.h"
#include "bytes/code_page.h"
#include "db/mssql/tds/collation.h"
#include "table/transcode.h"

namespace tablehaul::tds {
namespace {

using loading::put;

constexpr size_t kLongestValue = INT32_MAX;

bool is_first_half(char16_t unit) { return (unit & 0xFC00) == 0xD800; }

// In place, since no character takes more bytes than in UTF-16.
void utf16_to_code_page(Column& column, const CodePage& page, loading::Faults& faults) {
  size_t* offsets = column.offsets.as<size_t>();
  char* const bytes = column.data.data();
  char* out = bytes;
  for (size_t row = 0, at = 0; row < column.rows; ++row) {
    bool lacks_one = false;
    for (const size_t end = offsets[row + 1]; at < end; at += 2) {
      const auto unit = load<char16_t>(bytes + at);
      uint16_t code = page.code_of(unit);
      if (code > 0xFF) [[unlikely]] {
        if (is_first_half(unit)) continue;  // one ? for the pair
        lacks_one |= code == CodePage::kNoCode;
        if (code == CodePage::kNoCode) {
          code = '?';
        } else {
          *out++ = static_cast<char>(code >> 8);
        }
      }
      *out++ = static_cast<char>(code);
    }
    if (lacks_one) faults.lose(Loss::characters, row, "has characters outside the code page of");
    offsets[row + 1] = static_cast<size_t>(out - bytes);
  }
  column.data.set_end(out);
}

// The server keeps none, and refuses one that names another encoding than the UTF-16 that it is given.
std::string_view without_xml_declaration(std::string_view bytes) {
  const std::u16string_view text(reinterpret_cast<const char16_t*>(bytes.data()), bytes.size() / 2);
  const size_t end = text.starts_with(u"<?xml ") ? text.find(u"?>") : std::u16string_view::npos;
  return end == std::u16string_view::npos ? bytes : bytes.substr(2 * (end + 2));
}

// The most whole characters of `value` that fit in `most` bytes.
size_t whole_size(std::string_view value, size_t most, const loading::ColumnType& type,
                  const CodePage* page) {
  if (type.type.kind == Kind::binary) return most;
  if (!type.storage.is_narrow) return most - (is_first_half(load<char16_t>(value.data() + most - 2)) ? 2 : 0);
  size_t size = page == nullptr ? most : 0;
  while (page == nullptr && continues_character(value[size])) --size;
  while (page != nullptr && size + (page->is_lead_byte(value[size]) ? 2 : 1) <= most)
    size += page->is_lead_byte(value[size]) ? 2U : 1U;
  return size;
}

}  // namespace

void encode_bulk_strings(const loading::ColumnType& type, Framing framing, const Column& values,
                         loading::Wire& wire, loading::Faults& faults) {
  const bool is_text = type.type.kind != Kind::binary;
  const bool is_wide = is_text && !type.storage.is_narrow;
  const CodePage* page = nullptr;
  if (is_text && !is_wide && !simdutf::validate_ascii(values.data.data(), values.data.size())) {
    const int number = code_page_of(type.storage.collation.wire);
    if (number != kUtf8CodePage) page = &CodePage::numbered(number);
  }
  if (is_wide || page != nullptr) encode_utf16(values, wire.scratch);
  if (page != nullptr) utf16_to_code_page(wire.scratch, *page, faults);
  const Column& encoded = is_wide || page != nullptr ? wire.scratch : values;

  const size_t unit = is_wide ? 2 : 1;
  const size_t most = type.type.length > 0 ? type.type.length * unit : kLongestValue / unit * unit;
  const auto cut = [&](std::string_view value, size_t row) {
    faults.cut(row, value.size() / unit, is_wide ? "UTF-16 unit" : "byte");
    return value.substr(0, whole_size(value, most, type, page));
  };
  const auto add = [&](size_t framing_size, std::string_view null, auto write) {
    wire.add_strings(encoded, framing_size, null,
                     [most, write, &cut](char* out, std::string_view value, size_t row) {
                       if (value.size() > most) [[unlikely]] {
                         value = cut(value, row);
                       }
                       return write(out, value);
                     });
  };
  if (framing == Framing::short_length) {
    add(2, "\xFF\xFF", [](char* out, std::string_view value) {
      return copy_padded(put(out, static_cast<uint16_t>(value.size())), value.data(), value.size());
    });
  } else if (framing == Framing::chunks) {
    // With the length unannounced, as Microsoft's own clients send it. An empty chunk ends the value.
    add(16, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF",
        [is_xml = type.declaration == "xml"](char* out, std::string_view value) {
          if (is_xml) value = without_xml_declaration(value);
          out = put(out, UINT64_MAX - 1);
          if (!value.empty())
            out = copy_padded(put(out, static_cast<uint32_t>(value.size())), value.data(), value.size());
          return put<uint32_t>(out, 0);
        });
  } else {
    // A text pointer and a timestamp, which the server ignores.
    add(29, std::string_view("\0", 1), [](char* out, std::string_view value) {
      out = std::fill_n(put<uint8_t>(out, 16), 24, '\xFF');
      return copy_padded(put(out, static_cast<uint32_t>(value.size())), value.data(), value.size());
    });
  }
}

}  // namespace tablehaul::tds
