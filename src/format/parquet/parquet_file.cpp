#include "format/parquet/parquet_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"
#include "format/parquet/logical_values.h"
#include "format/parquet/page.h"

namespace tablehaul {
namespace parquet {
namespace {

// Some rows of a page.
struct Piece {
  std::shared_ptr<Page> page;
  size_t first = 0;
  size_t count = 0;
};

// Some bytes of the file.
struct Window {
  std::shared_ptr<Buffer> bytes = std::make_shared<Buffer>();
  uint64_t start = 0;

  static Window read(const RandomAccess& file, uint64_t start, size_t size) {
    Window window{.start = start};
    if (size > 0) file.read(start, {window.bytes->reset(size), size});
    return window;
  }
};

// Walks the pages of one column chunk. It only finds them: lanes decode them.
class PageCursor {
 public:
  PageCursor(const RandomAccess& file, const StoredColumn& column, const ChunkPlace& chunk, Window window,
             size_t window_size)
      : file_(&file),
        column_(&column),
        codec_(chunk.codec),
        position_(chunk.start),
        end_(chunk.start + chunk.size),
        window_(std::move(window)),
        window_size_(window_size) {}

  void take(size_t rows, std::vector<Piece>& pieces) {
    while (rows > 0) {
      while (!page_ || taken_ == page_->rows()) next_page();
      const size_t count = std::min(rows, page_->rows() - taken_);
      pieces.push_back({.page = page_, .first = taken_, .count = count});
      taken_ += count;
      rows -= count;
    }
  }

  bool is_at_page_end() const { return !page_ || taken_ == page_->rows(); }

 private:
  // At least `size` bytes from the position, unless the chunk ends first.
  std::string_view bytes(size_t size) {
    size = std::min(size, end_ - position_);
    if (position_ < window_.start || position_ + size > window_.start + window_.bytes->size()) {
      window_ = Window::read(*file_, position_, std::min(std::max(size, window_size_), end_ - position_));
    }
    return window_.bytes->view().substr(position_ - window_.start, end_ - position_);
  }

  PageHeader read_header() {
    // A header is usually tiny, but may hold statistics of any size.
    for (size_t size = 256;; size *= 16) {
      const std::string_view at_hand = bytes(size);
      try {
        ThriftReader in(at_hand);
        const PageHeader header = read_page_header(in);
        position_ += at_hand.size() - in.bytes_left();
        return header;
      } catch (const ByteReader::Truncated&) {
        if (at_hand.size() == end_ - position_) throw;
      }
    }
  }

  void next_page() {
    const PageHeader header = read_header();
    const std::string_view stored = ByteReader(bytes(header.stored_size)).take(header.stored_size);
    position_ += stored.size();
    if (header.type == PageType::dictionary) {
      dictionary_ = std::make_shared<Page>(*column_, codec_, header, window_.bytes, stored, nullptr);
    } else if (header.type == PageType::data || header.type == PageType::data_v2) {
      page_ = std::make_shared<Page>(*column_, codec_, header, window_.bytes, stored, dictionary_);
      taken_ = 0;
    }
  }

  const RandomAccess* file_;
  const StoredColumn* column_;
  PageCodec codec_;
  uint64_t position_;
  uint64_t end_;
  Window window_;
  size_t window_size_;
  std::shared_ptr<Page> dictionary_;
  std::shared_ptr<Page> page_;
  size_t taken_ = 0;
};

class ParquetFile final : public RecordFile {
 public:
  ParquetFile(RandomAccess file, const std::vector<std::string>& wanted, size_t memory)
      : file_(std::move(file)), footer_(read_footer(file_)), memory_(memory) {
    std::erase_if(footer_.columns, [&](const StoredColumn& column) {
      return !wanted.empty() && !std::ranges::contains(wanted, column.field.name);
    });
    for (const StoredColumn& column : footer_.columns) {
      if (!column.obstacle.empty()) {
        throw Error(Cause::value,
                    fmt::format("column \"{}\" cannot be read: {}", column.field.name, column.obstacle),
                    "Choose the others with --columns.");
      }
      schema_.push_back(column.field);
    }
  }

  const Schema& schema() const override { return schema_; }
  bool is_untyped() const override { return false; }
  std::optional<uint64_t> row_count() const override { return footer_.rows; }

  std::vector<std::pair<std::string, std::string>> details() const override {
    return {{"rows", format_count(footer_.rows)},
            {"row_groups", format_count(footer_.groups.size())},
            {"written_by", footer_.writer}};
  }

  std::unique_ptr<Records> make_records(Losses& losses) override;

  const std::vector<StoredColumn>& columns() const { return footer_.columns; }

  struct Slice {
    uint64_t first_row = 0;
    size_t rows = 0;
    size_t footprint = 0;
  };

  // Adds the pieces of the next rows for each column. No rows means the end.
  Slice next_slice(size_t target, std::vector<std::vector<Piece>>& pieces) {
    Slice slice{.first_row = rows_read_};
    while (slice.footprint < target && (rows_left_ > 0 || next_group_ < footer_.groups.size())) {
      if (rows_left_ == 0) begin_group(footer_.groups[next_group_++]);
      const size_t rows = std::min(rows_left_, (target - slice.footprint) / row_size_ + 1);
      rows_left_ -= rows;
      for (size_t index = 0; index < cursors_.size(); ++index) {
        cursors_[index].take(rows, pieces[index]);
        if (rows_left_ == 0 && !cursors_[index].is_at_page_end())
          throw corrupt("a column has more rows than its row group");
      }
      slice.rows += rows;
      slice.footprint += rows * row_size_;
    }
    rows_read_ += slice.rows;
    return slice;
  }

 private:
  void begin_group(const RowGroup& group) {
    cursors_.clear();
    rows_left_ = group.rows;
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    row_size_ = 1;
    for (const StoredColumn& column : columns()) {
      const ChunkPlace& chunk = group.chunks[column.leaf];
      start = std::min(start, chunk.start);
      end = std::max(end, chunk.start + chunk.size);
      row_size_ += 2 * sizeof(uint64_t) +
                   std::min<uint64_t>(chunk.unpacked_size / std::max<uint64_t>(group.rows, 1), kGiB);
    }
    // From a remote store, one request is far quicker than one for each column.
    const Window all =
        end > start && end - start <= memory_ ? Window::read(file_, start, end - start) : Window();
    for (const StoredColumn& column : columns()) {
      cursors_.emplace_back(file_, column, group.chunks[column.leaf], all,
                            std::max(16 * kKiB, memory_ / columns().size()));
    }
  }

  RandomAccess file_;
  Footer footer_;
  size_t memory_;
  Schema schema_;
  std::vector<PageCursor> cursors_;
  size_t next_group_ = 0;
  uint64_t rows_left_ = 0;  // in this group
  uint64_t rows_read_ = 0;
  size_t row_size_ = 1;
};

class ParquetRecords final : public Records {
 public:
  ParquetRecords(ParquetFile& file, Losses& losses)
      : file_(file), losses_(losses), pieces_(file.columns().size()) {}

  std::optional<size_t> read(size_t target) override {
    for (std::vector<Piece>& pieces : pieces_) pieces.clear();
    slice_ = file_.next_slice(target, pieces_);
    next_piece_.assign(pieces_.size(), 0);
    first_row_ = next_row_ = 0;
    return slice_.rows == 0 ? std::nullopt : std::optional(slice_.footprint);
  }

  bool decode(Batch& batch, std::vector<RowProblem>& problems) override {
    if (next_row_ == slice_.rows) return false;
    first_row_ = next_row_;
    batch.rows = std::min(rows_per_batch(slice_.rows, slice_.footprint), slice_.rows - first_row_);
    next_row_ += batch.rows;
    batch.columns.resize(pieces_.size());
    // All that is unclaimed first, so that lanes which need the same pages share the work instead of
    // queueing.
    for (size_t index = 0; index < pieces_.size(); ++index)
      pieces_[index][next_piece_[index]].page->decode_if_unclaimed();
    for (size_t index = 0; index < pieces_.size(); ++index) {
      take_rows(index, batch.rows, batch.columns[index]);
      to_logical_values(file_.columns()[index], batch.columns[index], scratch_, losses_, problems);
    }
    return true;
  }

  const Schema& columns() const override { return file_.schema(); }
  RowOrigin origin(size_t row) const override {
    return {.unit = "row", .number = slice_.first_row + first_row_ + row + 1};
  }

 private:
  void take_rows(size_t index, size_t rows, Column& column) {
    const StoredColumn& stored = file_.columns()[index];
    column.reset(stored.field.type, rows);
    column.data.reset(rows * taken_size(stored));
    if (taken_size(stored) == 0) column.begin_offsets();
    for (size_t row = 0; row < rows;) {
      Piece& piece = pieces_[index][next_piece_[index]];
      const size_t count = std::min(piece.count, rows - row);
      piece.page->take(piece.first, count, column, row);
      row += count;
      piece.first += count;
      piece.count -= count;
      if (piece.count > 0) break;
      piece.page.reset();
      ++next_piece_[index];
    }
  }

  ParquetFile& file_;
  Losses& losses_;
  std::vector<std::vector<Piece>> pieces_;
  std::vector<size_t> next_piece_;
  ParquetFile::Slice slice_;
  size_t first_row_ = 0;
  size_t next_row_ = 0;
  Buffer scratch_;
};

std::unique_ptr<Records> ParquetFile::make_records(Losses& losses) {
  return std::make_unique<ParquetRecords>(*this, losses);
}

}  // namespace
}  // namespace parquet

std::unique_ptr<RecordFile> open_parquet(parquet::RandomAccess file, const std::vector<std::string>& wanted,
                                         size_t memory) {
  return std::make_unique<parquet::ParquetFile>(std::move(file), wanted, memory);
}

}  // namespace tablehaul
