#include "dataset/part_writer.h"

#include <algorithm>
#include <deque>

#include "bytes/crc32.h"
#include "format/parquet/parquet_output.h"
#include "format/text_output.h"

namespace tablehaul {
namespace {

std::unique_ptr<OutputFormat> make_format(const OutputOptions& options, const Schema& schema,
                                          Losses& losses) {
  if (options.dialect.format == "parquet")
    return make_parquet_output(schema, options.compression, options.parquet_nanoseconds, losses);
  return make_text_output(schema, options.dialect, options.compression, losses);
}

// The ordered half: packs blocks of whole rows into parts.
class PartWriter final : public Writer {
 public:
  PartWriter(const OutputOptions& options, const Schema& schema, std::unique_ptr<PartTarget> target,
             Tally& tally, std::stop_token stop)
      : options_(options),
        tally_(tally),
        stop_(std::move(stop)),
        target_(std::move(target)),
        format_(make_format(options, schema, tally.losses)),
        stream_(
            format_->make_stream(options.budget, [this](std::string_view bytes) { store_bytes(bytes); })) {}

  std::unique_ptr<Encoder> make_encoder() override;

  uint64_t rows_written() const { return rows_written_; }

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
    throw_if_stopped(stop_);
    part_ = {};
    upload_ = target_->begin_part(part_, stop_);
    stream_->begin();
    if (const Block* header = format_->header()) stream_->add(*header);
  }

  void store_bytes(std::string_view bytes) {
    if (target_->records_crc()) part_.crc = crc32_of(bytes, part_.crc);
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
  Tally& tally_;
  std::stop_token stop_;
  std::unique_ptr<PartTarget> target_;
  std::unique_ptr<OutputFormat> format_;
  std::unique_ptr<StreamEncoder> stream_;
  std::unique_ptr<Upload> upload_;
  Part part_;
  uint64_t rows_written_ = 0;
};

// The parallel half: encodes a chunk in blocks that end wherever a part may end.
class PartEncoder final : public Encoder {
 public:
  PartEncoder(PartWriter& writer, const OutputOptions& options, std::unique_ptr<RowBlocks> rows)
      : writer_(writer), options_(options), rows_(std::move(rows)) {}

  bool add(const Batch& batch, std::vector<RowProblem>& /*problems*/) override {
    if (rows_->rows() == 0) first_row_ = batch.first_row;
    rows_->add(batch);
    return true;
  }

  void seal() override {
    piece_count_ = 0;
    size_t most_rows = rows_->rows();
    for (size_t row = 0; row < rows_->rows(); row += pieces_[piece_count_++].rows) {
      if (piece_count_ == pieces_.size()) pieces_.emplace_back();
      Piece& piece = pieces_[piece_count_];
      piece.rows = std::min(rows_of_block(row), most_rows);
      most_rows = std::min(2 * most_rows, rows_->rows());
      // The size was an estimate, and these rows may be far larger than the chunk's others.
      for (rows_->encode(row, piece.rows, piece.block); is_too_large(piece);
           rows_->encode(row, piece.rows, piece.block))
        most_rows = piece.rows /= 2;
    }
  }

  void write() override {
    // A file's rows get their numbers only now. Where a part ends among them, the blocks are cut again.
    const bool was_misnumbered = std::exchange(first_row_, writer_.rows_written()) != writer_.rows_written();
    if (was_misnumbered && rows_until_split(0) < rows_->rows()) seal();
    for (size_t index = 0; index < piece_count_; ++index)
      writer_.write(pieces_[index].block, pieces_[index].rows);
    rows_->clear();
  }

 private:
  struct Piece {
    Block block;
    size_t rows = 0;
  };

  uint64_t rows_until_split(size_t row) const {
    return options_.split_rows ? *options_.split_rows - (first_row_ + row) % *options_.split_rows
                               : UINT64_MAX;
  }

  bool is_too_large(const Piece& piece) const {
    return options_.split_size && piece.rows > 1 && piece.block.bytes.size() > *options_.split_size / 4;
  }

  size_t rows_of_block(size_t row) const {
    const uint64_t rows = std::min(rows_->rows() - row, rows_until_split(row));
    // Blocks of an eighth of the limit fill a part to at least seven eighths.
    return options_.split_size
               ? std::clamp<uint64_t>(rows_->rows_within(row, *options_.split_size / 8), 1, rows)
               : rows;
  }

  PartWriter& writer_;
  const OutputOptions& options_;
  std::unique_ptr<RowBlocks> rows_;
  uint64_t first_row_ = 0;
  std::deque<Piece> pieces_;  // kept for their buffers; the first `piece_count_` are in use
  size_t piece_count_ = 0;
};

std::unique_ptr<Encoder> PartWriter::make_encoder() {
  return std::make_unique<PartEncoder>(*this, options_, format_->make_blocks());
}

}  // namespace

std::unique_ptr<Writer> make_part_writer(const OutputOptions& options, const Schema& schema,
                                         std::unique_ptr<PartTarget> target, Tally& tally,
                                         std::stop_token stop) {
  return std::make_unique<PartWriter>(options, schema, std::move(target), tally, std::move(stop));
}

}  // namespace tablehaul
