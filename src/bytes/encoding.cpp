#include "bytes/encoding.h"

#include <fmt/format.h>
#include <iconv.h>
#include <simdutf.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/quantity.h"
#include "base/text.h"

namespace tablehaul {
namespace {

using namespace std::string_view_literals;
using Converter = std::unique_ptr<void, IconvCloser>;

constexpr size_t kFailed = static_cast<size_t>(-1);

struct Mark {
  std::string_view bytes;
  std::string_view encoding;
  std::string_view written_for;  // the name that asks for this mark
};

// UTF-32LE comes before UTF-16LE, whose mark starts its own.
constexpr std::array<Mark, 5> kMarks{{{"\xEF\xBB\xBF", "utf-8", "utf-8-sig"},
                                      {"\xFF\xFE\0\0"sv, "utf-32le", "utf-32"},
                                      {"\xFF\xFE", "utf-16le", "utf-16"},
                                      {"\xFE\xFF", "utf-16be", ""},
                                      {"\0\0\xFE\xFF"sv, "utf-32be", ""}}};

// Without a mark, "utf-16" is little-endian, as on Windows.
std::string without_mark(const std::string& encoding) {
  const auto* mark = std::ranges::find(kMarks, encoding, &Mark::written_for);
  return mark == kMarks.end() ? encoding : std::string(mark->encoding);
}

Converter open_converter(const std::string& to, const std::string& from) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  return Converter(reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter);
}

// Converts as much of `in` as it can, and takes that off it. Returns what iconv returns.
size_t convert(const Converter& converter, std::string_view& in, Buffer& out) {
  char* from = const_cast<char*>(in.data());
  size_t from_left = in.size();
  size_t room = 5 * in.size() + 16;
  char* to = out.room(room);
  const size_t result = iconv(converter.get(), in.empty() ? nullptr : &from, &from_left, &to, &room);
  out.set_end(to);
  in.remove_prefix(in.size() - from_left);
  return result;
}

class Decoder final : public Input {
 public:
  Decoder(std::unique_ptr<Input> input, const std::string& encoding)
      : input_(std::move(input)),
        encoding_(encoding),
        converter_(open_converter("utf-8", encoding)),
        unit_(encoding.starts_with("utf-32")   ? 4
              : encoding.starts_with("utf-16") ? 2
                                               : 1) {}

 private:
  static constexpr size_t kStep = 64 * kKiB;

  size_t produce(std::span<char> into) override {
    while (delivered_ == decoded_.size() && !is_finished_) decode_more();
    const size_t count = decoded_.view().copy(into.data(), into.size(), delivered_);
    delivered_ += count;
    return count;
  }

  void decode_more() {
    decoded_.clear();
    delivered_ = 0;
    const std::string_view all = input_->peek(kStep).substr(0, kStep);
    std::string_view rest = all;
    is_finished_ = all.empty();
    if (is_finished_) convert(converter_, rest, decoded_);  // what the converter holds back
    if (!decode_with_simd(rest)) {
      while (!rest.empty() && convert(converter_, rest, decoded_) == kFailed) {
        if (errno == EINVAL && all.size() == kStep) break;  // a character goes on in the next step
        if (errno == E2BIG) continue;
        for (const char byte : rest.substr(0, unit_)) {
          decoded_.append(std::string{'\xFF', static_cast<char>(0x80 | (byte >> 4 & 15)),
                                      static_cast<char>(0x80 | (byte & 15))});
        }
        rest.remove_prefix(std::min(unit_, rest.size()));
      }
    }
    input_->skip(all.size() - rest.size());
  }

  bool decode_with_simd(std::string_view& rest) {
    char* out = decoded_.room(2 * rest.size());
    size_t size = 0;
    if (encoding_ == "iso-8859-1") size = simdutf::convert_latin1_to_utf8(rest.data(), rest.size(), out);
    if (encoding_ == "utf-16le" && rest.size() % 2 == 0) {
      size = simdutf::convert_utf16le_to_utf8(reinterpret_cast<const char16_t*>(rest.data()), rest.size() / 2,
                                              out);
    }
    decoded_.set_end(out + size);
    if (size > 0) rest = {};
    return size > 0;
  }

  std::unique_ptr<Input> input_;
  std::string encoding_;
  Converter converter_;
  size_t unit_;
  Buffer decoded_;
  size_t delivered_ = 0;
  bool is_finished_ = false;
};

}  // namespace

void IconvCloser::operator()(void* converter) const { iconv_close(static_cast<iconv_t>(converter)); }

std::string checked_encoding(std::string_view name) {
  std::string lower = to_lower(trim(name));
  std::string plain = lower;
  std::erase_if(plain, [](char c) { return c == '-' || c == '_' || c == ' '; });
  if (plain == "utf8sig" || plain == "utf8bom") return "utf-8-sig";
  if (plain == "latin1" || plain == "iso88591") return "iso-8859-1";
  if (plain.starts_with("utf")) lower = "utf-" + plain.substr(3);
  if (plain.starts_with("latin")) lower = plain == "latin9" ? "iso-8859-15" : plain;
  // A suffix such as //IGNORE would drop characters unseen.
  if (lower.empty() || lower.contains('/') || !open_converter("utf-8", without_mark(lower))) {
    throw Error(Cause::usage, fmt::format("'{}' is not a known encoding", name),
                "Give a name that iconv knows, such as utf-8, utf-16, windows-1252 or iso-8859-1.");
  }
  return lower;
}

std::optional<std::string> take_byte_order_mark(Input& input) {
  for (const Mark& mark : kMarks) {
    if (!input.peek(4).starts_with(mark.bytes)) continue;
    input.skip(mark.bytes.size());
    return std::string(mark.encoding);
  }
  return std::nullopt;
}

std::unique_ptr<Input> decode_to_utf8(std::unique_ptr<Input> input, const std::string& encoding) {
  if (without_mark(encoding) == kUtf8) return input;
  return std::make_unique<Decoder>(std::move(input), without_mark(encoding));
}

std::string restore_encoding(std::string_view text, const std::string& encoding) {
  if (without_mark(encoding) == kUtf8) return std::string(text);
  TextEncoder encoder(encoding);
  Buffer bytes;
  for (size_t fault = text.find('\xFF'); fault != std::string_view::npos && fault + 3 <= text.size();
       fault = text.find('\xFF')) {
    encoder.append(text.substr(0, fault), bytes);
    bytes.append(std::string{static_cast<char>(text[fault + 1] << 4 | (text[fault + 2] & 15))});
    text.remove_prefix(fault + 3);
  }
  encoder.append(text, bytes);
  return std::string(bytes.view());
}

TextEncoder::TextEncoder(const std::string& encoding)
    : is_utf16_(without_mark(encoding) == "utf-16le"),
      converter_(open_converter(without_mark(encoding), "utf-8")),
      reverse_(open_converter("utf-8", without_mark(encoding))) {
  const auto* mark = std::ranges::find(kMarks, encoding, &Mark::written_for);
  if (mark != kMarks.end()) file_start_ = mark->bytes;
}

bool TextEncoder::append(std::string_view text, Buffer& out) {
  if (is_utf16_ && out.size() % 2 == 0) {
    char* start = out.room(2 * text.size());
    const size_t count =
        simdutf::convert_utf8_to_utf16le(text.data(), text.size(), reinterpret_cast<char16_t*>(start));
    out.set_end(start + 2 * count);
    if (count > 0) return true;
  }
  const std::string_view whole = text;
  const size_t start = out.size();
  bool is_exact = true;
  while (!text.empty()) {
    const size_t result = convert(converter_, text, out);
    if (result == kFailed && errno == E2BIG) continue;
    is_exact = is_exact && result == 0;
    if (result != kFailed) break;
    do {
      text.remove_prefix(1);
    } while (!text.empty() && continues_character(text[0]));
    std::string_view substitute = "?";
    convert(converter_, substitute, out);
  }
  convert(converter_, text, out);  // back to the initial state
  if (!is_exact || simdutf::validate_ascii(whole.data(), whole.size())) return is_exact;
  // Some encodings take a look-alike without a word, as EUC-JP takes a backslash for ¥.
  read_back_.clear();
  std::string_view written = out.view().substr(start);
  convert(reverse_, written, read_back_);
  written = {};
  convert(reverse_, written, read_back_);
  return read_back_.view() == whole;
}

}  // namespace tablehaul
