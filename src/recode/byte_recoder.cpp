#include "recode/byte_recoder.h"

#include <fmt/format.h>

#include "base/system.h"
#include "bytes/decompress.h"
#include "bytes/encoding_names.h"
#include "files/open_file.h"
#include "format/file_name.h"
#include "recode/text_ring.h"

namespace tablehaul::recode {
namespace {

class CountedInput final : public Input {
 public:
  CountedInput(std::unique_ptr<Input> input, std::atomic<uint64_t>& count)
      : input_(std::move(input)), count_(count) {}

 private:
  size_t produce(std::span<char> into) override {
    const size_t size = input_->read_some(into);
    count_ += size;
    return size;
  }

  std::unique_ptr<Input> input_;
  std::atomic<uint64_t>& count_;
};

// Any bytes would pass for Latin-1.
void refuse_binary(const Item& item, Input& input) {
  const NameMeaning named = meaning_of_name(item.source.location.key);
  if (named.format == "parquet" || input.peek(5).starts_with("PAR1\x15") ||
      (!named.foreign_extension.empty() && named.foreign_extension != ".bz2"))
    throw Error(Cause::value, "it is not a text file", "Choose the text files with a glob or --tables.");
}

class ByteRecoder final : public Recoder {
 public:
  explicit ByteRecoder(Recoding recoding) : recoding_(std::move(recoding)) {}

  std::string settings(const Item& /*item*/) const override {
    return fmt::format("{} to {}, bom {}", recoding_.from.empty() ? kUtf8 : recoding_.from,
                       without_mark(recoding_.to),
                       std::array{"yes", "no", "keep"}.at(static_cast<size_t>(recoding_.mark)));
  }

  HeldFile convert(const Item& item, const Turn& turn) const override {
    return in_file(item.source.name(), [&] { return convert_file(item, turn); });
  }

 private:
  HeldFile convert_file(const Item& item, const Turn& turn) const {
    const ChildStop own(turn.stop);
    std::string_view codec = "none";
    const std::unique_ptr<Input> input = decompress(
        std::make_unique<CountedInput>(
            open_bytes(item.source, turn.budget.downloads(), own.source.get_token()), turn.bytes_read),
        codec);
    refuse_binary(item, *input);
    const bool may_have_mark =
        !recoding_.trusts_encoding || recoding_.from.empty() || recoding_.from.starts_with('u');
    const std::optional<std::string> marked =
        may_have_mark ? take_byte_order_mark(*input, recoding_.from) : std::nullopt;
    const std::string from =
        marked.value_or(recoding_.from.empty() ? std::string(kUtf8) : without_mark(recoding_.from));
    if (!recoding_.trusts_encoding && EncodingTraits::of(from).extends_ascii) refuse_unmarked_utf16(*input);
    const bool writes_mark =
        recoding_.mark == ByteOrderMark::yes || (recoding_.mark == ByteOrderMark::keep && marked);
    const TextConversion conversion{.from = from,
                                    .to = without_mark(recoding_.to),
                                    .trusts_encoding = recoding_.trusts_encoding,
                                    .first_offset = marked ? byte_order_mark_of(from).size() : 0,
                                    .start = writes_mark ? byte_order_mark_of(recoding_.to) : "",
                                    .compression = compression_for(item, codec, recoding_.level)};
    HeldFile file{.upload =
                      item.destination.store->upload(item.destination.key, turn.precondition, turn.stop)};
    run_text_ring(*input, conversion, turn.budget, turn.tally.losses, own.source,
                  [&](std::string_view bytes) {
                    file.upload->write(bytes);
                    turn.tally.bytes += bytes.size();
                  });
    return file;
  }

  Recoding recoding_;
};

}  // namespace

std::unique_ptr<Recoder> make_byte_recoder(Recoding recoding) {
  return std::make_unique<ByteRecoder>(std::move(recoding));
}

}  // namespace tablehaul::recode
