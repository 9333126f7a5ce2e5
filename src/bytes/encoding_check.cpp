#include "bytes/encoding_check.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/text.h"
#include "bytes/encoding_names.h"
#include "bytes/simd.h"
#include "bytes/text_decoder.h"

namespace tablehaul {
namespace {

// Past this, a large file need not be read to its end to be doubted.
constexpr uint64_t kEnoughEvidence = 256 * kMiB;
constexpr std::string_view kOverride = "If it really is {}, pass --trust-encoding.";

}  // namespace

EncodingCheck::EncodingCheck(const std::string& encoding)
    : encoding_(encoding),
      may_be_utf8_(EncodingTraits::of(without_mark(encoding)).is_single_byte()),
      has_controls_where_windows_has_letters_(encoding == kLatin1) {}

void EncodingCheck::suspect_utf8() const {
  if (!may_be_utf8_ || !has_multi_byte_character_) return;
  throw Error(Cause::value,
              fmt::format("it is declared to be {}, but all its text beyond ASCII is valid UTF-8, so it is "
                          "very likely UTF-8 already",
                          encoding_),
              "Pass --in-encoding utf-8. " + fmt::format(kOverride, encoding_));
}

void EncodingCheck::check_utf8(std::string_view bytes, bool is_last) {
  if (!cut_character_.empty()) {
    const size_t missing =
        static_cast<size_t>(std::countl_one(static_cast<uint8_t>(cut_character_[0]))) - cut_character_.size();
    cut_character_ += bytes.substr(0, missing);
    if (bytes.size() < missing && !is_last) return;
    bytes.remove_prefix(std::min(missing, bytes.size()));
    may_be_utf8_ = simdutf::validate_utf8(cut_character_.data(), cut_character_.size());
    has_multi_byte_character_ = true;
  }
  const size_t whole = is_last ? bytes.size() : simdutf::trim_partial_utf8(bytes.data(), bytes.size());
  cut_character_ = bytes.substr(whole);
  if (simdutf::validate_ascii(bytes.data(), whole)) return;
  may_be_utf8_ &= simdutf::validate_utf8(bytes.data(), whole);
  has_multi_byte_character_ = true;
  size_of_evidence_ += whole;
}

void EncodingCheck::find_control_byte(std::string_view bytes) {
  const simd::LineCount counted = simd::count_lines_and_controls(bytes);
  if (!counted.has_c1_control) {
    line_ += counted.lines;
    return;
  }
  const auto* found = std::ranges::find_if(bytes, [](char byte) { return (byte & 0xE0) == 0x80; });
  control_byte_.emplace(
      Cause::value,
      fmt::format("line {}, byte offset {}: the byte {:02X} is a control character in ISO-8859-1, so the "
                  "file is very likely windows-1252",
                  line_ + static_cast<uint64_t>(std::count(bytes.begin(), found, '\n')),
                  offset_ + static_cast<uint64_t>(found - bytes.begin()), static_cast<uint8_t>(*found)),
      "Pass --in-encoding windows-1252. " + fmt::format(kOverride, "ISO-8859-1"));
}

void EncodingCheck::observe(std::string_view bytes, bool is_last) {
  if (may_be_utf8_) check_utf8(bytes, is_last);
  if (has_controls_where_windows_has_letters_ && !control_byte_) find_control_byte(bytes);
  offset_ += bytes.size();
  // UTF-8 has such bytes too, and is then the better explanation.
  if (control_byte_ && !may_be_utf8_) throw Error(*control_byte_);
  if (is_last || size_of_evidence_ >= kEnoughEvidence) suspect_utf8();
}

}  // namespace tablehaul
