#include "recode/text_ring.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdutf.h>

#include <algorithm>

#include "bytes/encoding_check.h"
#include "bytes/simd.h"
#include "bytes/text_encoder.h"
#include "pipeline/ring.h"

namespace tablehaul::recode {
namespace {

using Form = EncodingTraits::Form;

// With its two conversions, a chunk stays in one core's cache.
constexpr size_t kChunk = 256 * kKiB;

// What the lanes share. Reading and writing each have their own members.
struct Stream {
  Input& input;
  const TextConversion& conversion;
  Losses& losses;
  std::string line_end;  // in the source's encoding, if chunks should end with lines

  TextDecoder decoder;
  std::string carried;  // read, but past the last chunk's end
  uint64_t offset = 0;
  bool has_ended = false;

  EncodingCheck check;
  std::unique_ptr<StreamEncoder> packer;
  uint64_t lines = 0;
};

// Each chunk is encoded by itself, and only at the end of a line is an encoder sure to hold nothing back.
std::string line_end_for(const TextConversion& conversion) {
  if (EncodingTraits::of(conversion.to).form < Form::multi_byte) return "";
  Buffer encoded;
  TextEncoder(conversion.from).append("\n", encoded);
  return std::string(encoded.view());
}

class TextLane final : public Lane {
 public:
  explicit TextLane(Stream& stream)
      : stream_(stream),
        at_start_(stream.conversion.from),
        encoder_(stream.conversion.to),
        compressor_(make_block_encoder(stream.conversion.compression)),
        may_lose_(stream.losses.allows(Loss::characters)),
        is_stateful_(at_start_.traits().form == Form::stateful),
        can_fail_(!may_lose_ &&
                  (at_start_.traits().form != Form::latin1 || !encoder_.traits().is_unicode())) {}

  std::optional<size_t> read() override {
    if (stream_.has_ended) return std::nullopt;
    raw_.clear();
    raw_.append(stream_.carried);
    is_last_ = stream_.has_ended = stream_.input.read(raw_, kChunk) < kChunk;
    size_t size = is_last_ ? raw_.size() : whole_size();
    if (is_stateful_) {
      at_start_ = stream_.decoder;
      size = decode(stream_.decoder, raw_.view().substr(0, size), is_last_);
    }
    stream_.carried = raw_.view().substr(fault_ ? raw_.size() : size);
    raw_.set_size(raw_.size() - stream_.carried.size());
    offset_ = std::exchange(stream_.offset, stream_.offset + raw_.size());
    return raw_.size();
  }

  void work() override {
    if (!is_stateful_) {
      TextDecoder decoder = at_start_;
      decode(decoder, raw_.view(), /*is_last=*/true);
    }
    std::string_view text = utf8_.view();
    if (encoder_.traits().form != Form::utf8) text = encode();
    if (can_fail_) lines_ = simd::count_lines_and_controls(utf8_.view()).lines;
    if (!fault_) compressor_->encode(text, block_);
  }

  void write() override {
    stream_.check.observe(raw_.view(), is_last_);
    if (fault_) {
      stream_.check.suspect_utf8();
      const std::string_view before = utf8_.view().substr(0, fault_->text_offset);
      const uint64_t line = stream_.lines + static_cast<uint64_t>(std::ranges::count(before, '\n')) + 1;
      throw Error(Cause::value,
                  fmt::format("line {}, byte offset {}: {}", line, offset_ + fault_->offset, fault_->problem),
                  fault_->remedy);
    }
    stream_.lines += lines_;
    stream_.losses.accept(Loss::characters, std::exchange(lost_, 0));
    if (!utf8_.empty()) stream_.packer->add(block_);
  }

 private:
  struct Fault {
    size_t offset;
    size_t text_offset;
    std::string problem;
    std::string remedy;
  };

  size_t whole_size() const {
    const std::string_view bytes = raw_.view();
    const std::string& end = stream_.line_end;
    size_t at = end.empty() ? std::string_view::npos : bytes.rfind(end);
    while (at != std::string_view::npos && at % end.size() != 0) at = bytes.rfind(end, at - 1);
    if (at != std::string_view::npos && at > bytes.size() / 2) return at + end.size();
    return is_stateful_ ? bytes.size() : at_start_.whole_prefix(bytes);
  }

  // Returns how many bytes it used.
  size_t decode(TextDecoder& decoder, std::string_view bytes, bool is_last) {
    utf8_.clear();
    std::string_view rest = bytes;
    while (const size_t invalid = decoder.decode(rest, is_last, utf8_)) {
      if (!may_lose_) {
        fault_ = {.offset = bytes.size() - rest.size(),
                  .text_offset = utf8_.size(),
                  .problem = fmt::format(
                      "{:02X} is not valid {}",
                      fmt::join(std::span(reinterpret_cast<const uint8_t*>(rest.data()), invalid), " "),
                      stream_.conversion.from),
                  .remedy =
                      "Name the file's encoding with --in-encoding, or pass --allow-loss characters to "
                      "replace what is not."};
        break;
      }
      utf8_.append(encoder_.traits().is_unicode() ? "\uFFFD" : "?");
      ++lost_;
      rest.remove_prefix(invalid);
    }
    return bytes.size() - rest.size();
  }

  std::string_view encode() {
    encoded_.clear();
    const TextEncoder::Lacking lacking = encoder_.append(utf8_.view(), encoded_);
    lost_ += lacking.count;
    if (lacking.count > 0 && !may_lose_) {
      std::array<char32_t, 4> characters{};
      const std::string_view start = utf8_.view().substr(lacking.first, 4);
      std::ignore = simdutf::convert_valid_utf8_to_utf32(
          start.data(), simdutf::trim_partial_utf8(start.data(), start.size()), characters.data());
      fault_ = {
          .offset = at_start_.offset_of(raw_.view(), lacking.first),
          .text_offset = lacking.first,
          .problem =
              fmt::format("{} has no character U+{:04X}", stream_.conversion.to, uint32_t{characters[0]}),
          .remedy = "Choose another --out-encoding, or pass --allow-loss characters to write ? instead."};
    }
    return encoded_.view();
  }

  Stream& stream_;
  TextDecoder at_start_;  // of this chunk
  TextEncoder encoder_;
  std::unique_ptr<BlockEncoder> compressor_;
  bool may_lose_;
  bool is_stateful_;
  bool can_fail_;

  Buffer raw_;
  uint64_t offset_ = 0;
  bool is_last_ = false;
  Buffer utf8_;
  Buffer encoded_;
  Block block_;
  uint64_t lines_ = 0;
  uint64_t lost_ = 0;
  std::optional<Fault> fault_;
};

}  // namespace

void run_text_ring(Input& input, const TextConversion& conversion, const MemoryBudget& budget, Losses& losses,
                   const std::stop_source& stop, const StreamEncoder::Output& output) {
  Stream stream{
      .input = input,
      .conversion = conversion,
      .losses = losses,
      .line_end = line_end_for(conversion),
      .decoder = TextDecoder(conversion.from),
      .offset = conversion.first_offset,
      .check = EncodingCheck(conversion.trusts_encoding ? "utf-8" : conversion.from),
      .packer = make_stream_encoder(conversion.compression, budget.threads, budget.codec(), output)};
  stream.packer->begin();
  if (!conversion.start.empty()) {
    Buffer start;
    Block block;
    start.append(conversion.start);
    make_block_encoder(conversion.compression)->encode(start.view(), block);
    stream.packer->add(block);
  }
  run_ring(budget, [&] { return std::make_unique<TextLane>(stream); }, stop);
  stream.packer->end();
}

}  // namespace tablehaul::recode
