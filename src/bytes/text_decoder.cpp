#include "bytes/text_decoder.h"

#include <simdutf.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/text.h"
#include "bytes/encoding_names.h"

namespace tablehaul {
namespace {

using Form = EncodingTraits::Form;

EncodingTraits examine(const std::string& encoding) {
  EncodingTraits traits{.is_big_endian = encoding.ends_with("be"), .extends_ascii = true};
  for (const auto& [start, form] :
       {std::pair{"utf-8", Form::utf8}, {"utf-16", Form::utf16}, {"utf-32", Form::utf32}}) {
    if (!encoding.starts_with(start)) continue;
    traits.form = form;
    traits.extends_ascii = form == Form::utf8;
    return traits;
  }
  bool is_single_byte = true;
  bool can_shift = false;
  traits.byte_of_unit.assign(size_t{1} << 16, -1);
  Buffer text;
  for (size_t byte = 256; byte-- > 0;) {
    const auto alone = static_cast<char>(byte);
    std::string_view in(&alone, 1);
    text.clear();
    const Iconv::Stop stop = Iconv("utf-8", encoding).convert(in, text);
    char16_t unit = 0;
    const bool is_character = text.size() <= 3 && simdutf::count_utf8(text.data(), text.size()) == 1 &&
                              simdutf::convert_utf8_to_utf16le(text.data(), text.size(), &unit) == 1;
    // It starts a longer character or an escape, or waits for an accent.
    const bool needs_more = !is_character && stop != Iconv::Stop::invalid;
    is_single_byte &= !needs_more;
    can_shift |= needs_more && byte < 0x80;
    traits.extends_ascii &= byte >= 0x80 || (is_character && unit == byte);
    if (!is_character) continue;
    traits.utf8_of_byte.at(byte) =
        (load<uint32_t>(text.data()) & 0xFFFFFF) | static_cast<uint32_t>(text.size()) << 24;
    traits.byte_of_unit[unit] = static_cast<int16_t>(byte);
  }
  traits.form = encoding == kLatin1 ? Form::latin1
                : is_single_byte    ? Form::single_byte
                : can_shift         ? Form::stateful
                                    : Form::multi_byte;
  return traits;
}

size_t unit_of(Form form) { return form == Form::utf32 ? 4 : form == Form::utf16 ? 2 : 1; }

}  // namespace

const EncodingTraits& EncodingTraits::of(const std::string& encoding) {
  static std::mutex mutex;
  static std::map<std::string, EncodingTraits> known;
  const std::scoped_lock lock(mutex);
  const auto found = known.find(encoding);
  return found != known.end() ? found->second : known.emplace(encoding, examine(encoding)).first->second;
}

TextDecoder::TextDecoder(const std::string& encoding)
    : traits_(&EncodingTraits::of(without_mark(encoding))), iconv_("utf-8", without_mark(encoding)) {}

size_t TextDecoder::whole_prefix(std::string_view bytes) const {
  const size_t size = bytes.size() - bytes.size() % unit_of(traits_->form);
  if (traits_->form == Form::utf8) return simdutf::trim_partial_utf8(bytes.data(), size);
  if (traits_->form == Form::utf16 && size > 0)
    return (bytes[size - (traits_->is_big_endian ? 2 : 1)] & 0xFC) == 0xD8 ? size - 2 : size;
  if (traits_->form != Form::multi_byte) return size;
  const auto low =
      std::find_if(bytes.rbegin(), bytes.rend(), [](char byte) { return byte >= 0 && byte < '0'; });
  if (low != bytes.rend()) return static_cast<size_t>(bytes.rend() - low);
  // Not even a space, so only decoding can tell.
  Buffer ignored;
  TextDecoder copy = *this;
  std::string_view rest = bytes;
  while (const size_t invalid = copy.decode(rest, /*is_last=*/false, ignored)) rest.remove_prefix(invalid);
  return bytes.size() - rest.size();
}

size_t TextDecoder::decode_unicode(std::string_view in, Buffer& out) const {
  const size_t unit = unit_of(traits_->form);
  char* const start = out.room(2 * in.size());
  // Each gives the units that it read if it fails, and otherwise the bytes that it wrote.
  const auto convert = [&](size_t units) -> simdutf::result {
    if (unit == 1) {
      const simdutf::result valid = simdutf::validate_utf8_with_errors(in.data(), units);
      std::memcpy(start, in.data(), valid.count);
      return valid;
    }
    if (unit == 2) {
      const auto* text = reinterpret_cast<const char16_t*>(in.data());
      return traits_->is_big_endian ? simdutf::convert_utf16be_to_utf8_with_errors(text, units, start)
                                    : simdutf::convert_utf16le_to_utf8_with_errors(text, units, start);
    }
    std::u32string text(units, U'\0');
    std::memcpy(text.data(), in.data(), 4 * units);
    if (traits_->is_big_endian) std::ranges::transform(text, text.begin(), std::byteswap<char32_t>);
    return simdutf::convert_utf32_to_utf8_with_errors(text.data(), units, start);
  };
  size_t units = in.size() / unit;
  simdutf::result result = convert(units);
  if (result.error != simdutf::SUCCESS) result = convert(units = result.count);
  out.set_end(start + result.count);
  return units * unit;
}

size_t TextDecoder::decode_by_table(std::string_view in, Buffer& out) const {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  const std::array<uint32_t, 256>& table = traits_->utf8_of_byte;
  const bool extends_ascii = traits_->extends_ascii;
  char* to = out.room(3 * in.size());
  size_t at = 0;
  while (at < in.size()) {
    if (extends_ascii && at + 8 <= in.size()) {
      const auto word = load<uint64_t>(in.data() + at);
      const auto plain = static_cast<size_t>(std::countr_zero(word & kHighBits) / 8);
      store(to, word);
      to += plain;
      at += plain;
      if (plain == 8) continue;
    }
    const uint32_t character = table[static_cast<uint8_t>(in[at])];
    if (character == 0) break;
    store(to, character);
    to += character >> 24;
    ++at;
  }
  out.set_end(to);
  return at;
}

size_t TextDecoder::decode(std::string_view& in, bool is_last, Buffer& out) {
  if (traits_->form == Form::latin1) {
    char* start = out.room(2 * in.size());
    out.set_end(start + simdutf::convert_latin1_to_utf8(in.data(), in.size(), start));
    in = {};
    return 0;
  }
  if (traits_->form >= Form::multi_byte) {
    const Iconv::Stop stop = iconv_.convert(in, out);
    const bool is_invalid = stop == Iconv::Stop::invalid || (stop == Iconv::Stop::incomplete && is_last);
    if (traits_->form == Form::multi_byte || (is_last && in.empty())) iconv_.finish(out);
    return is_invalid ? 1 : 0;
  }
  // In steps, so that text with many faults is not gone through again for each.
  constexpr size_t kStep = 16'384;
  while (!in.empty()) {
    const bool is_all = in.size() <= kStep;
    const std::string_view step =
        in.substr(0, is_all && is_last ? in.size() : whole_prefix(in.substr(0, kStep)));
    const size_t valid = traits_->is_unicode() ? decode_unicode(step, out) : decode_by_table(step, out);
    in.remove_prefix(valid);
    if (valid == step.size() && is_all) break;
    if (valid == step.size()) continue;
    size_t invalid = std::min(unit_of(traits_->form), in.size());
    while (traits_->form == Form::utf8 && invalid < std::min<size_t>(in.size(), 4) &&
           continues_character(in[invalid]))
      ++invalid;
    return invalid;
  }
  return 0;
}

size_t TextDecoder::offset_of(std::string_view in, size_t decoded_offset) const {
  Buffer ignored;
  std::string_view rest = in;
  Iconv(iconv_).convert(rest, ignored, decoded_offset);
  return in.size() - rest.size();
}

}  // namespace tablehaul
