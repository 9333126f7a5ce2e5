#pragma once

#include <vector>

#include "format/text_rows.h"

namespace tablehaul {

// Finds the records of a JSON file, without parsing them: its lines, the elements of its one array, or
// objects that are each laid out over several lines.
class JsonSplitter {
 public:
  // Looks at the start of the file.
  explicit JsonSplitter(TextFeed feed);

  JsonSplitter sample();
  bool is_array() const { return layout_ == Layout::array; }

  // Fills `text` with about `target` bytes of whole records, counting `bytes_per_record` more for each.
  // Returns false at the end.
  bool split(Buffer& text, std::vector<RowSpan>& records, size_t target, size_t bytes_per_record);

 private:
  enum class Layout : uint8_t { lines, array, objects };
  enum class Place : uint8_t { at_start, after_record, after_comma, after_array };

  JsonSplitter(TextFeed feed, Layout layout) : feed_(std::move(feed)), layout_(layout) {}

  bool take_line(std::string_view text, size_t& position, std::vector<RowSpan>& records);
  bool take_object(std::string_view text, size_t& position, std::vector<RowSpan>& records);
  void pass_punctuation(std::string_view text, size_t& position);
  bool is_final() const { return feed_.has_ended() && !feed_.is_cut(); }

  TextFeed feed_;
  Layout layout_ = Layout::lines;
  Place place_ = Place::at_start;
};

}  // namespace tablehaul
