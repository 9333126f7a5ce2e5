#include "dataset/part_writer.h"

#include <algorithm>
#include <deque>

#include "bytes/crc32.h"
#include "format/delimited/row_formatter.h"

namespace tablehaul {
namespace {

// The ordered half: packs blocks of whole rows into parts.
class PartWriter final : public Writer {
 public:
  PartWriter(const OutputOptions& options, const Schema& schema, std::unique_ptr<PartTarget> target,
             Tally& tally, std::stop_token stop)
      : options_(options),
        schema_(schema),
        tally_(tally),
        stop_(std::move(stop)),
        target_(std::move(target)),
        stream_(make_stream_encoder(options.compression, options.budget.threads, options.budget.codec(),
                                    [this](std::string_view bytes) { store_bytes(bytes); })) {
    if (!options.dialect.header) return;
    RowFormatter(options.dialect, schema, tally.losses).append_header(header_text_);
    make_block_encoder(options.compression)->encode(header_text_.view(), header_);
  }

  std::unique_ptr<Encoder> make_encoder() override;

  void write(const Block& block, size_t rows) {
    if (upload_ && options_.split_size && !stream_->fits(block, *options_.split_size)) end_part();
    if (!upload_) begin_part();
    stream_->add(block);
    part_.rows += rows;
    rows_written_ += rows;
    tally_.rows += rows;
    if (options_.split_rows && rows_written_ % *options_.split_rows == 0) end_part();
  }

  void finish() override {
    if (rows_written_ == 0) begin_part();
    if (upload_) end_part();
    target_->finish();
  }

 private:
  void begin_part() {
    part_ = {};
    upload_ = target_->begin_part(part_, stop_);
    stream_->begin();
    if (!header_text_.empty()) stream_->add(header_);
  }

  void store_bytes(std::string_view bytes) {
    part_.crc = crc32_of(bytes, part_.crc);
    upload_->write(bytes);
    tally_.bytes += bytes.size();
  }

  void end_part() {
    stream_->end();
    part_.bytes = stream_->take_written();
    target_->end_part(std::move(upload_), part_);
    ++tally_.parts;
  }

  const OutputOptions& options_;
  const Schema& schema_;
  Tally& tally_;
  std::stop_token stop_;
  std::unique_ptr<PartTarget> target_;
  std::unique_ptr<StreamEncoder> stream_;
  Buffer header_text_;
  Block header_;
  std::unique_ptr<Upload> upload_;
  Part part_;
  uint64_t rows_written_ = 0;
};

// The parallel half: formats a chunk, and compresses it in blocks that end wherever a part may end.
class PartEncoder final : public Encoder {
 public:
  PartEncoder(PartWriter& writer, const OutputOptions& options, const Schema& schema, Losses& losses)
      : writer_(writer),
        options_(options),
        formatter_(options.dialect, schema, losses),
        compressor_(make_block_encoder(options.compression)) {}

  void add(const Batch& batch) override {
    if (row_ends_.empty()) first_row_ = batch.first_row;
    formatter_.append(batch, text_, row_ends_);
  }

  void seal() override {
    piece_count_ = 0;
    for (size_t row = 0, start = 0; row < row_ends_.size(); start = row_ends_[row - 1]) {
      if (piece_count_ == pieces_.size()) pieces_.emplace_back();
      Piece& piece = pieces_[piece_count_++];
      piece.rows = rows_of_block(row, start);
      row += piece.rows;
      compressor_->encode(text_.view().substr(start, row_ends_[row - 1] - start), piece.block);
    }
  }

  void write() override {
    for (size_t index = 0; index < piece_count_; ++index)
      writer_.write(pieces_[index].block, pieces_[index].rows);
    text_.clear();
    row_ends_.clear();
  }

 private:
  struct Piece {
    Block block;
    size_t rows = 0;
  };

  // How many rows go in the block that begins with `row`, at byte `start`.
  size_t rows_of_block(size_t row, size_t start) const {
    uint64_t rows = row_ends_.size() - row;
    if (const auto limit = options_.split_rows) rows = std::min(rows, *limit - (first_row_ + row) % *limit);
    if (const auto limit = options_.split_size) {
      // Blocks of an eighth of the limit fill a part to at least seven eighths.
      const auto first = row_ends_.begin() + static_cast<ptrdiff_t>(row);
      const auto within = std::upper_bound(first, row_ends_.end(), start + *limit / 8) - first;
      rows = std::clamp<uint64_t>(static_cast<uint64_t>(within), 1, rows);
    }
    return rows;
  }

  PartWriter& writer_;
  const OutputOptions& options_;
  RowFormatter formatter_;
  std::unique_ptr<BlockEncoder> compressor_;
  uint64_t first_row_ = 0;
  Buffer text_;
  std::vector<size_t> row_ends_;
  std::deque<Piece> pieces_;  // kept for their buffers; the first `piece_count_` are in use
  size_t piece_count_ = 0;
};

std::unique_ptr<Encoder> PartWriter::make_encoder() {
  return std::make_unique<PartEncoder>(*this, options_, schema_, tally_.losses);
}

}  // namespace

std::unique_ptr<Writer> make_part_writer(const OutputOptions& options, const Schema& schema,
                                         std::unique_ptr<PartTarget> target, Tally& tally,
                                         std::stop_token stop) {
  return std::make_unique<PartWriter>(options, schema, std::move(target), tally, std::move(stop));
}

}  // namespace tablehaul
