#include "table/transcode.h"

#include <simdutf.h>

#include "base/text.h"
#include "bytes/encoding_names.h"
#include "bytes/simd.h"
#include "bytes/text_decoder.h"

namespace tablehaul {
namespace {

void lose_characters(const Place& place, size_t row, std::string_view problem) {
  place.lose(Loss::characters, row, problem, "Read the column as binary in a --query",
             "write U+FFFD for what cannot be read");
}

// A column is valid if its bytes are, and no value starts in the middle of a character.
template <class Unit, class Continues>
bool any_value_starts_inside_character(const Column& column, Continues continues) {
  const size_t* offsets = column.offsets.as<size_t>();
  const size_t size = column.data.size();
  bool found = false;
  for (size_t row = 0; row < column.rows; ++row) {
    found |= continues(load<Unit>(column.data.data() + offsets[row])) & (offsets[row] < size);
  }
  return found;
}

void repair_utf16(Column& column, const Place& place, std::string_view problem) {
  const size_t* offsets = column.offsets.as<size_t>();
  for (size_t row = 0; row < column.rows; ++row) {
    char16_t* units = column.data.as<char16_t>() + offsets[row] / 2;
    const size_t count = (offsets[row + 1] - offsets[row]) / 2;
    if (simdutf::validate_utf16le(units, count)) continue;
    lose_characters(place, row, problem);
    simdutf::to_well_formed_utf16le(units, count, units);
  }
}

void utf16_to_utf8(Column& column, Buffer& scratch, const Place& place, std::string_view problem) {
  const size_t count = column.data.size() / 2;
  if (count == 0) return;
  const char16_t* units = column.data.as<char16_t>();
  char* out = scratch.reset(3 * count);
  size_t size = simdutf::convert_utf16le_to_utf8(units, count, out);
  if (size != count) {
    const auto is_second_half = [](char16_t unit) { return (unit & 0xFC00) == 0xDC00; };
    if (size == 0 || any_value_starts_inside_character<char16_t>(column, is_second_half)) {
      repair_utf16(column, place, problem);
      size = simdutf::convert_utf16le_to_utf8(units, count, out);
    }
  }
  simd::utf16_offsets_to_utf8(units, column.offsets.as<size_t>(), column.rows + 1);
  scratch.set_size(size);
  column.data.swap(scratch);
}

// Replaces the column's bytes with what `append` makes of each value.
template <class Append>
void rewrite_values(Column& column, Buffer& scratch, Append append) {
  size_t* offsets = column.offsets.as<size_t>();
  scratch.clear();
  for (size_t row = 0, start = 0; row < column.rows; ++row) {
    append(row, column.data.view().substr(start, offsets[row + 1] - start));
    start = std::exchange(offsets[row + 1], scratch.size());
  }
  column.data.swap(scratch);
}

}  // namespace

void transcode_utf8(Column& column, Buffer& scratch, const Place& place) {
  repair_utf8(column, scratch, [&](size_t row, std::string_view) {
    lose_characters(place, row, "the text is not valid UTF-8");
  });
}

void repair_utf8(Column& column, Buffer& scratch,
                 const std::function<void(size_t, std::string_view)>& on_invalid) {
  if (simdutf::validate_ascii(column.data.data(), column.data.size())) return;
  if (simdutf::validate_utf8(column.data.data(), column.data.size()) &&
      !any_value_starts_inside_character<char>(column, [](char byte) { return continues_character(byte); })) {
    return;
  }
  rewrite_values(column, scratch, [&](size_t row, std::string_view value) {
    for (bool counted = false;; counted = true) {
      const simdutf::result valid = simdutf::validate_utf8_with_errors(value.data(), value.size());
      if (valid.error == simdutf::SUCCESS) break;
      if (!counted) on_invalid(row, value.substr(valid.count));
      scratch.append(value.substr(0, valid.count));
      scratch.append("\uFFFD");
      value.remove_prefix(valid.count + 1);
      while (!value.empty() && continues_character(value[0])) value.remove_prefix(1);
    }
    scratch.append(value);
  });
}

ColumnDecoder make_text_decoder(const Type& type, const std::string& encoding) {
  const std::string plain = without_mark(encoding);
  const bool is_wide = plain == "utf-16le";
  if (!is_wide && !EncodingTraits::of(plain).extends_ascii)
    throw Error(Cause::usage, "fields of this format cannot be in " + encoding,
                "Name UTF-8, UTF-16 or a code page.");
  const CodePage* page = is_wide || plain == kUtf8 ? nullptr : &CodePage::named(plain);
  return [=, scratch = std::make_shared<Buffer>()](const RawColumn& raw, Column& column, const Place& place) {
    gather_bytes(raw, type, column);
    if (is_wide) {
      for (size_t row = 0; row < raw.rows; ++row) {
        if (column.offsets.as<size_t>()[row + 1] % 2 != 0)
          place.refuse(row, "the UTF-16 text has an odd number of bytes", "");
      }
      transcode_utf16(column, *scratch, place);
    } else if (page != nullptr) {
      transcode_code_page(column, *page, *scratch, place);
    } else {
      repair_utf8(column, *scratch, [&](size_t row, std::string_view) {
        place.lose(Loss::characters, row, "the text is not valid UTF-8",
                   "Name its code page with --in-encoding, or bcp's -C",
                   "write U+FFFD for what cannot be read");
      });
    }
  };
}

void transcode_utf16(Column& column, Buffer& scratch, const Place& place) {
  utf16_to_utf8(column, scratch, place,
                "the text holds half of a UTF-16 surrogate pair, which UTF-8 cannot spell");
}

void encode_utf16(const Column& text, Column& out) {
  const std::string_view bytes = text.data.view();
  const size_t units = simdutf::convert_valid_utf8_to_utf16le(bytes.data(), bytes.size(),
                                                              out.data.reset<char16_t>(bytes.size()));
  out.data.set_size(2 * units);
  out.rows = text.rows;
  out.copy_nulls(text);
  size_t* const offsets = out.begin_offsets();
  std::copy_n(text.offsets.as<size_t>(), text.rows + 1, offsets);
  simd::utf8_offsets_to_utf16(bytes.data(), offsets, text.rows + 1);
}

void transcode_code_page(Column& column, const CodePage& page, Buffer& scratch, const Place& place) {
  if (simdutf::validate_ascii(column.data.data(), column.data.size())) return;
  rewrite_values(column, scratch, [&](size_t /*row*/, std::string_view value) {
    auto* units = reinterpret_cast<char16_t*>(scratch.room(2 * value.size()));
    scratch.set_end(reinterpret_cast<char*>(page.to_utf16(value, units)));
  });
  utf16_to_utf8(column, scratch, place,
                "the text holds bytes that are no character in the column's code page");
}

}  // namespace tablehaul
