#include "format/teradata/padded_text.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <algorithm>

#include "base/quantity.h"

namespace tablehaul::teradata {
namespace {

constexpr size_t kLongestRecord = 64 * kKiB;

bool ends_line_at(std::string_view bytes, size_t at) {
  return at < bytes.size() && (bytes[at] == '\n' || bytes.substr(at).starts_with("\r\n"));
}

class Unpadder final : public Input {
 public:
  Unpadder(std::unique_ptr<Input> input, bool allows_cut_rows, Note note)
      : input_(std::move(input)), allows_cut_rows_(allows_cut_rows), note_(std::move(note)) {
    const std::string_view start = input_->peek(2 * kLongestRecord);
    // Text has no control character as its second byte, and the length must lead to the end of a line.
    has_prefix_ = start.size() > 2 && static_cast<uint8_t>(start[1]) < ' ' &&
                  ends_line_at(start, size_t{2} + load<uint16_t>(start.data()));
    // A value may hold a line break too, but the record's own follows its padding.
    width_ = std::min({start.find(" \n"), start.find(" \r\n"), start.size() - 1}) + 1;
    const size_t first_line = std::min(start.find("\r\n"), start.find('\n'));
    if (width_ == start.size() || ends_line_at(start, 2 * first_line + 1) ||
        ends_line_at(start, 2 * first_line + 2))
      width_ = std::min(width_, first_line);
    if (has_prefix_) width_ = load<uint16_t>(start.data());
  }

 private:
  size_t produce(std::span<char> into) override {
    if (delivered_ == rows_.size()) {
      rows_.clear();
      delivered_ = 0;
      while (rows_.size() < 128 * kKiB && take_record()) {
      }
    }
    const size_t count = rows_.view().copy(into.data(), into.size(), delivered_);
    delivered_ += count;
    return count;
  }

  Error failure(const std::string& problem, std::string remedy) const {
    return {Cause::value, fmt::format("record {}, byte offset {}: {}", records_ + 1, offset_, problem),
            std::move(remedy)};
  }

  bool take_record() {
    const size_t prefix = has_prefix_ ? 2 : 0;
    std::string_view bytes = input_->peek(prefix + width_ + 2);
    if (bytes.empty()) {
      check_for_cuts();
      return false;
    }
    const size_t size = has_prefix_ && bytes.size() >= prefix ? load<uint16_t>(bytes.data()) : width_;
    if (size != width_) bytes = input_->peek(prefix + size + 2);
    if (!ends_line_at(bytes, prefix + size))
      throw failure(fmt::format("the record does not end after {}", format_count(size, "byte")),
                    "The file may be cut short, or an editor may have changed it. If it is not padded, pass "
                    "--in-framing delimited.");
    std::string_view row = bytes.substr(prefix, size);
    while (row.ends_with("        ")) row.remove_suffix(8);
    row = row.substr(0, row.find_last_not_of(' ') + 1);
    if (row.empty())
      throw failure(
          "the record is blank, as it is when any of the joined columns is NULL, so its values are lost",
          "Export it again with indicators, or straight from teradata://.");
    is_uniform_ &= size == width_;
    if (const size_t length = row.size() >= longest_ ? std::max(simdutf::count_utf8(row.data(), row.size()),
                                                                row.size() == size ? size : 0)
                                                     : 0;
        length >= longest_) {
      if (length > longest_) longest_count_ = 0;
      if (longest_count_++ == 0)
        first_longest_ = fmt::format("record {}, byte offset {}", records_ + 1, offset_);
      longest_ = length;
    }
    rows_.append(row);
    rows_.append(kPaddedRowEnd);
    const size_t used = prefix + size + (bytes[prefix + size] == '\r' ? 2 : 1);
    input_->skip(used);
    offset_ += used;
    ++records_;
    is_padded_ |= row.size() < size;
    return true;
  }

  // In a UTF-8 session, the column is padded to two or three bytes for each of its characters.
  void check_for_cuts() {
    const bool fills_column =
        longest_ > 0 && (longest_ == width_ || 2 * longest_ == width_ || 3 * longest_ == width_);
    if (!fills_column || !is_uniform_ || (has_prefix_ && !is_padded_)) return;
    const std::string problem = fmt::format(
        "{}: the row fills all {} characters of its column, so the CAST has probably cut it ({} in all)",
        first_longest_, std::exchange(longest_, 0), format_count(longest_count_, "such row"));
    if (!allows_cut_rows_)
      throw Error(
          Cause::value, problem,
          "Export it again with a longer CHAR, or pass --allow-loss truncate to take such rows as they are.");
    note_(problem);
  }

  std::unique_ptr<Input> input_;
  bool allows_cut_rows_;
  Note note_;
  bool has_prefix_ = false;
  size_t width_ = 0;  // of the first record
  bool is_uniform_ = true;
  bool is_padded_ = false;
  size_t longest_ = 0;  // in characters
  uint64_t longest_count_ = 0;
  std::string first_longest_;
  uint64_t records_ = 0;
  uint64_t offset_ = 0;
  Buffer rows_;
  size_t delivered_ = 0;
};

}  // namespace

std::unique_ptr<Input> unpad(std::unique_ptr<Input> input, bool allows_cut_rows, Note note) {
  return std::make_unique<Unpadder>(std::move(input), allows_cut_rows, std::move(note));
}

}  // namespace tablehaul::teradata
