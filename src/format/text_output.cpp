#include "format/text_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "bytes/encoding_names.h"
#include "bytes/text_encoder.h"
#include "format/bcp/field_formatter.h"
#include "format/delimited/delimited_formatter.h"
#include "format/jsonl/json_formatter.h"

namespace tablehaul {
namespace {

std::unique_ptr<RowFormatter> make_formatter(const Dialect& dialect, const Schema& schema, Losses& losses) {
  if (dialect.format_file) return bcp::make_field_formatter(*dialect.format_file, schema, losses);
  if (dialect.format == "jsonl") return make_json_formatter(schema, losses);
  if (!dialect.is_native()) return make_delimited_formatter(dialect, schema, losses);
  if (schema.empty())
    throw Error(Cause::value, "the source has no columns, which a native file needs",
                "Give them with --schema.");
  bcp::FormatFile format = bcp::native_format(schema, dialect.format.ends_with("wide"));
  format.encoding = dialect.encoding;
  return bcp::make_field_formatter(std::move(format), schema, losses);
}

// As bcp writes a file that starts with a field of Unicode text.
bool has_mark(const Dialect& dialect) {
  if (!dialect.format_file) return asks_for_mark(dialect.encoding);
  return dialect.format_file->fields.front().is_wide() && dialect.format_file->fields.front().prefix == 0;
}

class TextBlocks final : public RowBlocks {
 public:
  TextBlocks(const Schema& schema, const Dialect& dialect, Compression compression, Losses& losses)
      : schema_(schema), dialect_(dialect), losses_(losses), compressor_(make_block_encoder(compression)) {
    formatter_ = make_formatter(dialect, schema, losses);
    if (dialect.is_transcoded()) encoder_.emplace(dialect.encoding);
  }

  void add(const Batch& batch) override {
    if (!encoder_) {
      formatter_->append(batch, text_, row_ends_);
      return;
    }
    const size_t first = row_ends_.size();
    utf8_.clear();
    formatter_->append(batch, utf8_, row_ends_);
    for (size_t row = 0, start = 0; row < batch.rows; ++row) {
      size_t& end = row_ends_[first + row];
      if (encoder_->append(utf8_.view().substr(start, end - start), text_).count > 0)
        lose_characters(*encoder_, batch, row);
      start = std::exchange(end, text_.size());
    }
  }

  // The byte order mark and the header. Returns false if the file has neither.
  bool encode_file_start(Block& block) {
    if (has_mark(dialect_))
      text_.append(byte_order_mark_of(dialect_.format_file ? "utf-16" : dialect_.encoding));
    if (dialect_.header && !schema_.empty()) add(header_of(schema_));
    if (!text_.empty()) compressor_->encode(text_.view(), block);
    return !text_.empty();
  }

  size_t rows() const override { return row_ends_.size(); }

  size_t rows_within(size_t first_row, uint64_t bytes) const override {
    const auto first = row_ends_.begin() + static_cast<ptrdiff_t>(first_row);
    return static_cast<size_t>(std::upper_bound(first, row_ends_.end(), start_of(first_row) + bytes) - first);
  }

  void encode(size_t first_row, size_t rows, Block& block) override {
    compressor_->encode(
        text_.view().substr(start_of(first_row), start_of(first_row + rows) - start_of(first_row)), block);
  }

  void clear() override {
    text_.clear();
    row_ends_.clear();
  }

 private:
  size_t start_of(size_t row) const { return row == 0 ? 0 : row_ends_[row - 1]; }

  // Finds the values that the encoding cannot spell.
  void lose_characters(TextEncoder& encoder, const Batch& batch, size_t row) const {
    Buffer ignored;
    const std::string problem = fmt::format("the text has a character that {} lacks", dialect_.encoding);
    for (size_t index = 0; index < schema_.size(); ++index) {
      const Column& column = batch.columns[index];
      if (!is_text(column.type.kind) || encoder.append(column.bytes_at(row), ignored).count == 0) continue;
      const Place place{.column = schema_[index].name, .first_row = batch.first_row, .losses = &losses_};
      place.lose(Loss::characters, row, problem, "Choose another --out-encoding", "write ? instead");
    }
  }

  const Schema& schema_;
  const Dialect& dialect_;
  Losses& losses_;
  std::unique_ptr<RowFormatter> formatter_;
  std::optional<TextEncoder> encoder_;
  std::unique_ptr<BlockEncoder> compressor_;
  Buffer utf8_;
  Buffer text_;
  std::vector<size_t> row_ends_;
};

class TextOutput final : public OutputFormat {
 public:
  TextOutput(const Schema& schema, const Dialect& dialect, Compression compression, Losses& losses)
      : schema_(schema),
        dialect_(dialect),
        compression_(compression),
        losses_(losses),
        start_(schema, dialect, compression, losses),
        has_header_(start_.encode_file_start(header_)) {}

  std::unique_ptr<RowBlocks> make_blocks() const override {
    return std::make_unique<TextBlocks>(schema_, dialect_, compression_, losses_);
  }

  std::unique_ptr<StreamEncoder> make_stream(const MemoryBudget& budget,
                                             StreamEncoder::Output output) const override {
    return make_stream_encoder(compression_, budget.threads, budget.codec(), std::move(output));
  }

  const Block* header() const override { return has_header_ ? &header_ : nullptr; }

 private:
  const Schema& schema_;
  const Dialect& dialect_;
  Compression compression_;
  Losses& losses_;
  TextBlocks start_;  // holds the header's bytes
  Block header_;
  bool has_header_;
};

}  // namespace

std::unique_ptr<OutputFormat> make_text_output(const Schema& schema, const Dialect& dialect,
                                               Compression compression, Losses& losses) {
  return std::make_unique<TextOutput>(schema, dialect, compression, losses);
}

}  // namespace tablehaul
