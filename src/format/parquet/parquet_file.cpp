#include "format/parquet/parquet_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <ranges>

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
  PageCursor(const RandomAccess& file, const StoredColumn& column, const ChunkPlace& chunk, uint64_t rows,
             Window window, size_t window_size, std::shared_ptr<SpareBuffers> spares)
      : file_(&file),
        column_(&column),
        codec_(chunk.codec),
        rows_(rows),
        position_(chunk.start),
        end_(chunk.start + chunk.size),
        window_(std::move(window)),
        window_size_(window_size),
        spares_(std::move(spares)) {}

  void take(size_t rows, std::vector<Piece>& pieces) {
    while (rows > 0) {
      if (is_at_page_end()) {
        page_ = upcoming();
        upcoming_.reset();
        taken_ = 0;
      }
      const size_t count = std::min(rows, page_->rows() - taken_);
      pieces.push_back({.page = page_, .first = taken_, .count = count});
      taken_ += count;
      rows -= count;
    }
  }

  // The page that `take` will begin next, if this chunk has one.
  std::shared_ptr<Page> upcoming() {
    while (!upcoming_ && rows_found_ < rows_) read_page();
    return upcoming_;
  }

  // The mean size of the dictionary's values, which a row of a few bits can stand for.
  size_t dictionary_value_size() {
    upcoming();
    return dictionary_value_size_;
  }

 private:
  bool is_at_page_end() const { return !page_ || taken_ == page_->rows(); }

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

  // A local page is read by the lane that decodes it. A remote one comes with its neighbours, in few
  // requests.
  Page::Fetch pass_page(size_t size) {
    if (size > end_ - position_) throw ByteReader::Truncated();
    const std::string_view at_hand = file_->is_remote ? bytes(size).substr(0, size) : "";
    const uint64_t start = std::exchange(position_, position_ + size);
    if (file_->is_remote) return [owner = window_.bytes, at_hand](Buffer&) { return at_hand; };
    return [file = file_, spares = spares_.get(), start, size](Buffer& scratch) {
      spares->prepare(scratch, size);
      file->read(start, {scratch.reset(size), size});
      return scratch.view();
    };
  }

  void read_page() {
    const PageHeader header = read_header();
    const Page::Fetch fetch = pass_page(header.stored_size);
    if (header.type == PageType::dictionary) {
      dictionary_value_size_ = header.unpacked_size / std::max<size_t>(header.count, 1);
      dictionary_ = std::make_shared<Page>(*column_, codec_, header, fetch, nullptr, spares_);
    } else if ((header.type == PageType::data || header.type == PageType::data_v2) && header.count > 0) {
      upcoming_ = std::make_shared<Page>(*column_, codec_, header, fetch, dictionary_, spares_);
      rows_found_ += header.count;
      if (rows_found_ > rows_) throw corrupt("a column has more rows than its row group");
    }
  }

  const RandomAccess* file_;
  const StoredColumn* column_;
  PageCodec codec_;
  uint64_t rows_;
  uint64_t rows_found_ = 0;
  uint64_t position_;
  uint64_t end_;
  Window window_;
  size_t window_size_;
  std::shared_ptr<SpareBuffers> spares_;
  std::shared_ptr<Page> dictionary_;
  std::shared_ptr<Page> page_;
  std::shared_ptr<Page> upcoming_;
  size_t taken_ = 0;
  size_t dictionary_value_size_ = 0;
};

class ParquetFile final : public RecordFile {
 public:
  ParquetFile(RandomAccess file, const std::vector<std::string>& wanted, size_t memory)
      : file_(std::move(file)), footer_(read_footer(file_)), memory_(memory) {
    const auto is_wanted = [&](const StoredColumn& column) {
      return std::ranges::contains(wanted, column.field.name);
    };
    // A name that is not exactly here is for the caller to match or report, among all the readable ones.
    const bool has_all = std::cmp_equal(std::ranges::count_if(footer_.columns, is_wanted), wanted.size());
    std::erase_if(footer_.columns, [&](const StoredColumn& column) {
      return !wanted.empty() && !is_wanted(column) && (has_all || !column.obstacle.empty());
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

  NamedValues details() const override {
    return {{"rows", format_count(footer_.rows)},
            {"row_groups", format_count(footer_.groups.size())},
            {"written_by", footer_.writer}};
  }

  std::unique_ptr<Records> make_records(Losses& losses) override;

  const std::vector<StoredColumn>& columns() const { return footer_.columns; }

  struct Slice {
    uint64_t first_row = 0;
    size_t rows = 0;  // 0 at the end
    size_t footprint = 0;
    std::vector<std::vector<Piece>> pieces;       // for each column
    std::vector<std::shared_ptr<Page>> upcoming;  // work for a lane that would otherwise wait
  };

  Slice next_slice(size_t target) {
    Slice slice{.first_row = rows_read_, .pieces = std::vector<std::vector<Piece>>(columns().size())};
    while (slice.footprint < target && has_groups(1)) {
      OpenGroup& group = open_.front();
      const size_t rows = std::min(group.rows_left, (target - slice.footprint) / group.row_size + 1);
      for (size_t index = 0; index < columns().size(); ++index)
        group.cursors[index].take(rows, slice.pieces[index]);
      slice.rows += rows;
      slice.footprint += rows * group.row_size;
      group.rows_left -= rows;
      if (group.rows_left == 0) open_.pop_front();
    }
    for (size_t index = 0; index < columns().size() && has_groups(1); ++index) {
      std::shared_ptr<Page> page = open_[0].cursors[index].upcoming();
      if (!page && has_groups(2)) page = open_[1].cursors[index].upcoming();
      if (page) slice.upcoming.push_back(std::move(page));
    }
    rows_read_ += slice.rows;
    return slice;
  }

 private:
  struct OpenGroup {
    uint64_t rows_left = 0;
    size_t row_size = 1;
    std::vector<PageCursor> cursors;
  };

  // Opens row groups until `count` are open, if there are so many.
  bool has_groups(size_t count) {
    while (open_.size() < count && next_group_ < footer_.groups.size()) {
      const RowGroup& group = footer_.groups[next_group_++];
      if (group.rows > 0) open_.push_back(open_group(group));
    }
    return open_.size() >= count;
  }

  OpenGroup open_group(const RowGroup& group) const {
    OpenGroup open{.rows_left = group.rows};
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (const StoredColumn& column : columns()) {
      const ChunkPlace& chunk = group.chunks[column.leaf];
      start = std::min(start, chunk.start);
      end = std::max(end, chunk.start + chunk.size);
      open.row_size += sizeof(uint64_t) + std::min<uint64_t>(chunk.unpacked_size / group.rows, kGiB);
    }
    // From a remote store, one request is far quicker than one for each column.
    const Window all = file_.is_remote && end > start && end - start <= memory_
                           ? Window::read(file_, start, end - start)
                           : Window();
    const size_t window_size = file_.is_remote ? std::max(16 * kKiB, memory_ / columns().size()) : 0;
    for (const StoredColumn& column : columns()) {
      open.cursors.emplace_back(file_, column, group.chunks[column.leaf], group.rows, all, window_size,
                                spares_);
      open.row_size += open.cursors.back().dictionary_value_size();
    }
    return open;
  }

  RandomAccess file_;
  Footer footer_;
  size_t memory_;
  std::shared_ptr<SpareBuffers> spares_ = std::make_shared<SpareBuffers>(memory_);
  Schema schema_;
  std::deque<OpenGroup> open_;
  size_t next_group_ = 0;
  uint64_t rows_read_ = 0;
};

class ParquetRecords final : public Records {
 public:
  ParquetRecords(ParquetFile& file, Losses& losses) : file_(file), losses_(losses) {}

  std::optional<size_t> read(size_t target) override {
    slice_ = {};
    slice_ = file_.next_slice(target);
    rewind();
    return slice_.rows == 0 ? std::nullopt : std::optional(slice_.footprint);
  }

  bool decode(Batch& batch, std::vector<RowProblem>& problems) override {
    if (next_row_ == slice_.rows) return false;
    first_row_ = next_row_;
    batch.rows = std::min(rows_per_batch(slice_.rows, slice_.pieces.size(), slice_.footprint),
                          slice_.rows - first_row_);
    next_row_ += batch.rows;
    batch.columns.resize(slice_.pieces.size());
    if (first_row_ == 0) share_decoding();
    for (size_t index = 0; index < slice_.pieces.size(); ++index) {
      if (index + 2 < slice_.pieces.size()) prefetch(index + 2, batch.rows);
      take_rows(index, batch.rows, batch.columns[index]);
      to_logical_values(file_.columns()[index], batch.columns[index], scratch_, losses_, problems);
    }
    return true;
  }

  void rewind() override {
    next_.assign(slice_.pieces.size(), {});
    first_row_ = next_row_ = 0;
  }

  const Schema& columns() const override { return file_.schema(); }
  RowOrigin origin(size_t row) const override {
    return {.unit = "row", .number = slice_.first_row + first_row_ + row + 1};
  }

 private:
  // Lanes often need the same pages. Each decodes those that no other has claimed, and then later ones
  // for as long as it would have to wait.
  void share_decoding() {
    const auto all_pieces = std::views::join(slice_.pieces);
    for (const Piece& piece : all_pieces) piece.page->decode_if_unclaimed();
    for (const std::shared_ptr<Page>& page : std::exchange(slice_.upcoming, {})) {
      if (!page->is_decoded() && std::ranges::all_of(all_pieces, &Page::is_decoded, &Piece::page)) break;
      page->decode_if_unclaimed();
    }
  }

  // The pages of a wide table are far larger than the cache, and a batch takes too little of each for the
  // processor to see it coming.
  void prefetch(size_t index, size_t rows) const {
    constexpr size_t kMostRows = 128;
    const Piece& piece = slice_.pieces[index][next_[index].piece];
    piece.page->prefetch(piece.first + next_[index].row,
                         std::min({rows, kMostRows, piece.count - next_[index].row}));
  }

  void take_rows(size_t index, size_t rows, Column& column) {
    const StoredColumn& stored = file_.columns()[index];
    column.reset(stored.field.type, rows);
    column.data.reset(rows * taken_size(stored));
    if (taken_size(stored) == 0) column.begin_offsets();
    for (size_t row = 0; row < rows;) {
      Position& next = next_[index];
      const Piece& piece = slice_.pieces[index][next.piece];
      const size_t count = std::min(piece.count - next.row, rows - row);
      piece.page->take(piece.first + next.row, count, column, row);
      row += count;
      next.row += count;
      if (next.row == piece.count) next = {.piece = next.piece + 1};
    }
  }

  struct Position {
    size_t piece = 0;
    size_t row = 0;
  };

  ParquetFile& file_;
  Losses& losses_;
  std::vector<Position> next_;  // for each column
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
