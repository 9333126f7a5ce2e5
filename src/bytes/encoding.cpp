#include "bytes/encoding.h"

#include "base/quantity.h"
#include "bytes/encoding_check.h"
#include "bytes/text_encoder.h"

namespace tablehaul {
namespace {

class Decoder final : public Input {
 public:
  Decoder(std::unique_ptr<Input> input, const std::string& encoding, bool is_trusted)
      : input_(std::move(input)), decoder_(encoding), check_(is_trusted ? std::string(kUtf8) : encoding) {}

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
    is_finished_ = all.size() < kStep;
    check_.observe(all, is_finished_);
    std::string_view rest = all;
    while (const size_t invalid = decoder_.decode(rest, is_finished_, decoded_)) {
      check_.suspect_utf8();
      for (const char byte : rest.substr(0, invalid))
        decoded_.append(std::string{'\xFF', static_cast<char>(0x80 | (byte >> 4 & 15)),
                                    static_cast<char>(0x80 | (byte & 15))});
      rest.remove_prefix(invalid);
    }
    input_->skip(all.size() - rest.size());
  }

  std::unique_ptr<Input> input_;
  TextDecoder decoder_;
  EncodingCheck check_;
  Buffer decoded_;
  size_t delivered_ = 0;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<Input> decode_to_utf8(std::unique_ptr<Input> input, const std::string& encoding,
                                      bool is_trusted) {
  if (without_mark(encoding) == kUtf8) return input;
  return std::make_unique<Decoder>(std::move(input), encoding, is_trusted);
}

std::string restore_encoding(std::string_view text, const std::string& encoding) {
  if (without_mark(encoding) == kUtf8) return std::string(text);
  TextEncoder encoder(encoding);
  std::string bytes;
  const auto add_encoded = [&](std::string_view valid) {
    Buffer encoded;  // apart, since an invalid byte may leave UTF-16 unaligned
    encoder.append(valid, encoded);
    bytes += encoded.view();
  };
  for (size_t fault = text.find('\xFF'); fault != std::string_view::npos && fault + 3 <= text.size();
       fault = text.find('\xFF')) {
    add_encoded(text.substr(0, fault));
    bytes += static_cast<char>(text[fault + 1] << 4 | (text[fault + 2] & 15));
    text.remove_prefix(fault + 3);
  }
  add_encoded(text);
  return bytes;
}

}  // namespace tablehaul
