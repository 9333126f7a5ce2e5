#include "files/file_queue.h"

namespace tablehaul {

std::optional<size_t> FileQueue::read(Cursor& cursor, size_t target, size_t columns, Losses& losses) {
  for (; current_ || next_ < end_; current_.reset()) {
    // Planning has told the user what it recognised.
    if (!current_)
      current_ = open_file(list_.files[next_++], list_.manifest, options_, [](const std::string&) {}, stop_);
    if (cursor.file != current_) {
      cursor.records = current_->records->make_records(losses);
      cursor.records->expect_columns(columns);
      cursor.file = current_;
      cursor.indexes.clear();
    }
    if (const std::optional<size_t> size =
            in_file(current_->name, [&] { return cursor.records->read(target); }))
      return size;
  }
  return std::nullopt;
}

}  // namespace tablehaul
