#include "format/binary_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul {
namespace {

struct Description {
  std::unique_ptr<const RecordLayout> layout;
  std::string start;
  std::function<void(uint64_t)> on_end;
};

class BinaryRecords final : public Records {
 public:
  BinaryRecords(const Description& file, std::shared_ptr<TextFeed> feed, Losses& losses, bool is_sample)
      : file_(file),
        layout_(*file.layout),
        width_(layout_.schema().size()),
        feed_(std::move(feed)),
        losses_(losses),
        is_sample_(is_sample) {
    for (size_t column = 0; column < width_; ++column) decoders_.push_back(layout_.make_decoder(column));
  }

  std::optional<size_t> read(size_t target) override {
    if (feed_->fill_in_window([&](size_t most_rows) { return fill(target, most_rows); }) == 0) {
      if (file_.on_end && !is_sample_ && feed_->has_ended() && feed_->window.is_whole())
        file_.on_end(feed_->line - 1);
      return std::nullopt;
    }
    batch_rows_ = rows_per_batch(raw_.rows, width_, raw_.footprint());
    return raw_.footprint();
  }

  bool decode(Batch& batch, std::vector<RowProblem>& /*problems*/) override {
    if (next_row_ == raw_.rows) return false;
    first_row_ = next_row_;
    batch.rows = std::min(batch_rows_, raw_.rows - first_row_);
    next_row_ += batch.rows;
    batch.columns.resize(width_);
    try {
      for (size_t index = 0; index < width_; ++index) {
        decoders_[index]({.bytes = raw_.bytes.data(),
                          .cells = raw_.cells.as<Cell>() + first_row_ * width_ + index,
                          .stride = width_,
                          .rows = batch.rows},
                         batch.columns[index],
                         {.column = columns()[index].name, .first_row = 0, .losses = &losses_});
      }
    } catch (const ValueRefused& refusal) {
      throw Error(Cause::value,
                  fmt::format("record {}, byte offset {}, {}", origin(refusal.row).number,
                              offset_ + starts_[first_row_ + refusal.row], refusal.detail),
                  refusal.remedy().empty() ? layout_.remedy(file_.start) : refusal.remedy());
    }
    return true;
  }

  void rewind() override { next_row_ = 0; }
  const Schema& columns() const override { return layout_.schema(); }

  RowOrigin origin(size_t row) const override {
    const size_t index = first_row_ + row;
    return {.unit = "record",
            .number = first_number_ + index,
            .bytes = raw_.bytes.view().substr(starts_[index], starts_[index + 1] - starts_[index])};
  }

 private:
  size_t fill(size_t target, size_t most_rows) {
    raw_.clear();
    starts_.assign(1, 0);
    rewind();
    first_number_ = feed_->line;
    offset_ = feed_->offset.value_or(0);
    Buffer& bytes = raw_.bytes;
    bytes.room(target);
    raw_.cells.room(target);
    feed_->begin_chunk(bytes);
    size_t position = 0;
    try {
      while (position + raw_.cells.size() < target && raw_.rows < most_rows) {
        auto* cells = reinterpret_cast<Cell*>(raw_.cells.room(width_ * sizeof(Cell)));
        const size_t end = position == bytes.size()
                               ? RecordLayout::kNeedsMore
                               : layout_.split(bytes.view(), position, feed_->row_limit(), cells);
        if (end != RecordLayout::kNeedsMore) {
          raw_.add_row(width_);
          starts_.push_back(static_cast<uint32_t>(position = end));
          ++feed_->line;
        } else if (!feed_->has_ended()) {
          feed_->pull(bytes, position, "The layout may be wrong.");
        } else if (position == bytes.size() || feed_->is_cut()) {
          break;
        } else {
          throw feed_->failure(
              fmt::format("the file ends {} into this record", format_count(bytes.size() - position, "byte")),
              "It may be cut short. " + layout_.remedy(file_.start), position);
        }
      }
    } catch (const RecordFault& fault) {
      throw feed_->failure(fault.problem, layout_.remedy(file_.start), position);
    }
    feed_->end_chunk(bytes, position);
    return raw_.rows;
  }

  const Description& file_;
  const RecordLayout& layout_;
  const size_t width_;
  std::shared_ptr<TextFeed> feed_;
  Losses& losses_;
  bool is_sample_;
  std::vector<ColumnDecoder> decoders_;
  RawRows raw_;
  std::vector<uint32_t> starts_;  // of each record, and then the end of the last
  uint64_t first_number_ = 0;
  uint64_t offset_ = 0;
  size_t batch_rows_ = 0;
  size_t first_row_ = 0;
  size_t next_row_ = 0;
};

class BinaryFile final : public RecordFile {
 public:
  BinaryFile(TextFeed feed, Description file)
      : feed_(std::make_shared<TextFeed>(std::move(feed))), file_(std::move(file)) {}

  const Schema& schema() const override { return file_.layout->schema(); }
  bool is_untyped() const override { return false; }
  bool is_laid_out_by_schema() const override { return true; }
  NamedValues details() const override { return file_.layout->details(); }

  std::unique_ptr<Records> make_records(Losses& losses) override {
    return std::make_unique<BinaryRecords>(file_, feed_, losses, /*is_sample=*/false);
  }
  std::unique_ptr<Records> make_sample(Losses& losses) override {
    return std::make_unique<BinaryRecords>(file_, std::make_shared<TextFeed>(feed_->sample()), losses,
                                           /*is_sample=*/true);
  }

 private:
  std::shared_ptr<TextFeed> feed_;
  Description file_;
};

}  // namespace

bool RecordLayout::walk(std::string_view start,
                        const std::function<void(const char*, const Cell*)>& take) const {
  Buffer bytes;
  bytes.append(start);
  std::vector<Cell> cells(schema().size());
  try {
    for (size_t position = 0; position < start.size() && (position = split(bytes.view(), position, 64 * kMiB,
                                                                           cells.data())) != kNeedsMore;)
      take(bytes.data(), cells.data());
  } catch (const RecordFault&) {
    return false;
  }
  return true;
}

std::unique_ptr<RecordFile> open_binary_records(TextFeed feed, std::unique_ptr<const RecordLayout> layout,
                                                std::function<void(uint64_t)> on_end) {
  feed.offset = feed.offset.value_or(0);
  std::string start(start_of(feed.input()));
  return std::make_unique<BinaryFile>(
      std::move(feed),
      Description{.layout = std::move(layout), .start = std::move(start), .on_end = std::move(on_end)});
}

std::string_view start_of(Input& input) {
  constexpr size_t kSize = 128 * kKiB;
  return input.peek(kSize).substr(0, kSize);
}

}  // namespace tablehaul
