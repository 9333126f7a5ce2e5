#pragma once

// What the readers of text formats share: pulling bytes as rows need them, and saying where a fault is.

#include "base/error.h"
#include "bytes/input.h"
#include "format/records.h"
#include "table/row_window.h"

namespace tablehaul {

// The bytes of a row in its chunk, with its line ending.
struct RowSpan {
  uint32_t begin;
  uint32_t end;
  uint64_t line;
};

// A file's bytes on their way into chunks. Only the lane that is reading may use it.
class TextFeed {
 public:
  TextFeed(std::unique_ptr<Input> input, size_t row_limit)
      : input_(std::move(input)), row_limit_(row_limit) {}

  uint64_t line = 1;  // of the next row
  RowWindow window;
  // In a file without lines, `line` counts records, and this is the place of the chunk's first byte.
  std::optional<uint64_t> offset;

  size_t row_limit() const { return row_limit_; }

  // Calls `fill(most_rows)`, which returns how many it took, again while those are before the window. Returns
  // the last count.
  size_t fill_in_window(const std::function<size_t(size_t)>& fill);

  Input& input() { return *input_; }
  bool has_ended() const { return has_ended_; }

  // A feed of the first bytes that leaves this one as it is. It drops the row that it would cut.
  static constexpr size_t kSampleSize = size_t{256} << 10;
  TextFeed sample(size_t size = kSampleSize);
  bool is_cut() const { return is_cut_; }

  // Starts a chunk with the bytes that the last one left over.
  void begin_chunk(Buffer& text);
  void end_chunk(Buffer& text, size_t position);

  // Adds bytes, for the row at `row_start` to go on in. `hint` says what a row past the limit may mean.
  void pull(Buffer& text, size_t row_start, std::string_view hint);

  // A fault that ends the run, at the next row, which is at `position` in its chunk.
  Error failure(std::string_view problem, std::string remedy, size_t position = 0) const;
  Error too_long(std::string_view hint, size_t row_start) const;

 private:
  std::unique_ptr<Input> input_;
  size_t row_limit_;
  uint64_t rows_ = 0;
  Buffer left_over_;
  bool has_ended_ = false;
  bool is_cut_ = false;
};

}  // namespace tablehaul
