#include "db/row_reader.h"

#include <algorithm>

namespace tablehaul {

class RowReader::RowChunk final : public Chunk {
 public:
  RowChunk(RowReader& reader, Losses& losses) : reader_(reader), losses_(losses) {
    for (size_t column = 0; column < reader.schema().size(); ++column)
      decoders_.push_back(reader.make_decoder(column));
  }

  std::optional<size_t> read(size_t target) override {
    const RowWindow& window = reader_.window_;
    do {
      raw_.clear();
      if (reader_.rows_fetched_ < window.end) reader_.fetch(raw_, target);
      if (raw_.rows == 0) return std::nullopt;
      first_row_ = std::exchange(reader_.rows_fetched_, reader_.rows_fetched_ + raw_.rows);
    } while (reader_.rows_fetched_ <= window.begin);
    raw_.rows = std::min(raw_.rows, window.end - first_row_);
    rewind();
    batch_rows_ = rows_per_batch(raw_.rows, decoders_.size(), raw_.footprint());
    return raw_.footprint();
  }

  bool decode(Batch& batch) override {
    if (next_row_ == raw_.rows) return false;
    const size_t width = decoders_.size();
    batch.first_row = first_row_ + next_row_ - reader_.window_.begin;
    batch.rows = std::min(batch_rows_, raw_.rows - next_row_);
    batch.columns.resize(width);
    for (size_t index = 0; index < width; ++index) {
      const RawColumn raw{.bytes = raw_.bytes.data(),
                          .cells = raw_.cells.as<Cell>() + next_row_ * width + index,
                          .stride = width,
                          .rows = batch.rows};
      decoders_[index](
          raw, batch.columns[index],
          {.column = reader_.schema()[index].name, .first_row = batch.first_row, .losses = &losses_});
    }
    next_row_ += batch.rows;
    last_batch_start_ = batch.first_row;
    return true;
  }

  void rewind() override { next_row_ = std::max(first_row_, reader_.window_.begin) - first_row_; }

  Reject origin_of(size_t row) const override {
    return {.unit = "row", .number = reader_.window_.begin + last_batch_start_ + row + 1};
  }

 private:
  RowReader& reader_;
  Losses& losses_;
  std::vector<ColumnDecoder> decoders_;
  RawRows raw_;
  uint64_t first_row_ = 0;
  uint64_t last_batch_start_ = 0;
  size_t next_row_ = 0;
  size_t batch_rows_ = 0;
};

std::unique_ptr<Chunk> RowReader::make_chunk(Losses& losses) {
  return std::make_unique<RowChunk>(*this, losses);
}

void RowReader::set_schema(Schema schema) {
  if (schema.empty()) throw no_result_set();
  name_unnamed_columns(schema);
  schema_ = std::move(schema);
}

Error no_result_set() {
  return {Cause::server, "the query returned no result set",
          "Give a query that selects at least one column."};
}

Error second_result_set() {
  return {Cause::server, "the query returned a second result set, which would be lost",
          "Give a query with one SELECT, and copy the other separately."};
}

}  // namespace tablehaul
