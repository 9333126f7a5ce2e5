#include "format/text_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul {

TextFeed TextFeed::sample(size_t size) {
  TextFeed feed(nullptr, row_limit_);
  feed.line = line;
  feed.window = window;
  feed.offset = offset;
  feed.left_over_.append(input_->peek(size));
  feed.has_ended_ = true;
  feed.is_cut_ = feed.left_over_.size() >= size;
  return feed;
}

void TextFeed::begin_chunk(Buffer& text) {
  text.clear();
  text.append(left_over_.view());
}

void TextFeed::end_chunk(Buffer& text, size_t position) {
  left_over_.clear();
  left_over_.append(text.view().substr(position));
  text.set_size(position);
  if (offset) *offset += position;
}

size_t TextFeed::fill_in_window(const std::function<size_t(size_t)>& fill) {
  while (true) {
    const bool is_before = rows_ < window.begin;
    const size_t rows = fill(window.room_after(rows_));
    rows_ += rows;
    if (!is_before || rows == 0) return rows;
  }
}

void TextFeed::pull(Buffer& text, size_t row_start, std::string_view hint) {
  const size_t row_size = text.size() - row_start;
  if (row_size > row_limit_) throw too_long(hint, row_start);
  // A long row is scanned again from its start, so doubling keeps the work linear.
  const size_t step = std::max(128 * kKiB, std::min(row_size, row_limit_ - row_size + kKiB));
  try {
    text.room(step);
  } catch (const Error& fault) {
    throw failure(fmt::format("the row is over {} long: {}", format_size(row_size), fault.what()),
                  std::string(hint), row_start);
  }
  try {
    has_ended_ = input_->read(text, step) < step;
  } catch (const Error& fault) {
    if (fault.cause() != Cause::value) throw;
    if (std::string_view(fault.what()).starts_with("line ") ||
        std::string_view(fault.what()).starts_with("record "))
      throw;
    throw Error(Cause::value,
                fmt::format("after {} {}: {}", offset ? "record" : "line", line - 1, fault.what()),
                fault.remedy());
  }
}

Error TextFeed::too_long(std::string_view hint, size_t row_start) const {
  return failure(
      fmt::format("the row is longer than the limit of {}", format_size(row_limit_)),
      fmt::format("{} If it really is so long, raise --memory: the limit is 4.5 times that, up to 4 GB.",
                  hint),
      row_start);
}

Error TextFeed::failure(std::string_view problem, std::string remedy, size_t position) const {
  return {Cause::value,
          offset ? fmt::format("record {}, byte offset {}: {}", line, *offset + position, problem)
                 : fmt::format("line {}: {}", line, problem),
          std::move(remedy)};
}

}  // namespace tablehaul
