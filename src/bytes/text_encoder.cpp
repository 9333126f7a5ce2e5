#include "bytes/text_encoder.h"

#include <simdutf.h>

#include <algorithm>
#include <span>

#include "bytes/encoding_names.h"

namespace tablehaul {
namespace {

using Form = EncodingTraits::Form;

size_t size_of_character(char first) {
  return static_cast<size_t>(std::max(std::countl_one(static_cast<uint8_t>(first)), 1));
}

}  // namespace

TextEncoder::TextEncoder(const std::string& encoding)
    : traits_(&EncodingTraits::of(without_mark(encoding))),
      forward_(without_mark(encoding), "utf-8"),
      back_("utf-8", without_mark(encoding)) {}

void TextEncoder::append_unicode(std::string_view text, Buffer& out) {
  if (traits_->form == Form::utf8) {
    out.append(text);
  } else if (traits_->form == Form::utf16) {
    auto* start = reinterpret_cast<char16_t*>(out.room(2 * text.size()));
    const size_t units = traits_->is_big_endian
                             ? simdutf::convert_valid_utf8_to_utf16be(text.data(), text.size(), start)
                             : simdutf::convert_valid_utf8_to_utf16le(text.data(), text.size(), start);
    out.set_end(reinterpret_cast<char*>(start + units));
  } else {
    auto* start = reinterpret_cast<char32_t*>(out.room(4 * text.size()));
    const std::span units(start, simdutf::convert_valid_utf8_to_utf32(text.data(), text.size(), start));
    if (traits_->is_big_endian) std::ranges::transform(units, start, std::byteswap<char32_t>);
    out.set_end(reinterpret_cast<char*>(start + units.size()));
  }
}

TextEncoder::Lacking TextEncoder::append_by_table(std::string_view text, Buffer& out) const {
  Lacking lacking;
  const int16_t* const table = traits_->byte_of_unit.data();
  char* to = out.room(text.size());
  for (size_t at = 0, size = 1; at < text.size(); at += size) {
    size = size_of_character(text[at]);
    uint32_t character = static_cast<uint8_t>(text[at]) & (size == 1 ? 0x7FU : 0x7FU >> size);
    for (size_t next = 1; next < size; ++next)
      character = character << 6 | (static_cast<uint8_t>(text[at + next]) & 0x3FU);
    int16_t byte = character > 0xFFFF ? int16_t{-1} : table[character];
    if (byte < 0) [[unlikely]] {
      if (lacking.count++ == 0) lacking.first = at;
      byte = table[u'?'];
    }
    *to++ = static_cast<char>(byte);
  }
  out.set_end(to);
  return lacking;
}

// Some encodings take a look-alike without a word, as EUC-JP takes a backslash for ¥, so the text is read
// back.
bool TextEncoder::append_exactly(std::string_view text, Buffer& out) {
  const size_t start = out.size();
  std::string_view rest = text;
  forward_.convert(rest, out);
  forward_.finish(out);
  if (!rest.empty() || (traits_->extends_ascii && simdutf::validate_ascii(text.data(), text.size())))
    return rest.empty();
  std::string_view written = out.view().substr(start);
  scratch_.clear();
  back_.convert(written, scratch_);
  back_.finish(scratch_);
  return scratch_.view() == text;
}

TextEncoder::Lacking TextEncoder::append(std::string_view text, Buffer& out) {
  if (traits_->is_unicode()) {
    append_unicode(text, out);
    return {};
  }
  if (traits_->form == Form::latin1) {
    char* start = out.room(text.size());
    const size_t size = simdutf::convert_utf8_to_latin1(text.data(), text.size(), start);
    out.set_end(start + size);
    if (size > 0) return {};
  }
  if (traits_->is_single_byte()) return append_by_table(text, out);

  const size_t start = out.size();
  if (append_exactly(text, out)) return {};
  Lacking lacking;
  replaced_.clear();
  for (size_t at = 0; at < text.size(); at += size_of_character(text[at])) {
    const std::string_view character = text.substr(at, size_of_character(text[at]));
    const auto [known, is_new] = has_character_.try_emplace(std::string(character));
    if (is_new) known->second = append_exactly(character, out);
    if (!known->second && lacking.count++ == 0) lacking.first = at;
    replaced_.append(known->second ? character : "?");
  }
  out.set_size(start);
  append_exactly(replaced_.view(), out);
  return lacking;
}

}  // namespace tablehaul
