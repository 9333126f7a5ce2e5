#include "format/delimited/row_splitter.h"

#include <algorithm>

#include "base/quantity.h"
#include "base/text.h"

namespace tablehaul {
namespace {

constexpr size_t kWindow = 8 * kKiB;
constexpr int kNoByte = 256;

int byte_of(std::optional<char> character) { return character ? static_cast<uint8_t>(*character) : kNoByte; }

std::string terminator_with_cr(const Dialect& dialect) {
  const std::string& terminator = dialect.row_terminator;
  if (!dialect.accepts_cr_lf || !terminator.ends_with('\n') || terminator.ends_with("\r\n")) return "";
  return terminator.substr(0, terminator.size() - 1) + "\r\n";
}

}  // namespace

RowSplitter::Separator::Separator(std::string bytes) : bytes_(std::move(bytes)) {
  const size_t size = bytes_.copy(reinterpret_cast<char*>(&start_), sizeof start_);
  std::memset(&mask_, 0xFF, size);
}

RowSplitter::Marks::Marks(const Dialect& dialect)
    : bytes_(std::string{'\n', '\r', dialect.delimiter[0], dialect.row_terminator[0],
                         dialect.quote.value_or('\n'), dialect.escape.value_or('\n'),
                         dialect.redshift ? '\'' : '\n'}) {
  positions_.reset<uint32_t>(kWindow);
}

void RowSplitter::Marks::set_text(std::string_view text, size_t start) {
  text_ = text;
  scanned_ = start;
}

RowSplitter::Marks::Cursor RowSplitter::Marks::next_window() {
  auto* positions = positions_.as<uint32_t>();
  size_t count = 0;
  for (; count == 0 && scanned_ < text_.size(); scanned_ += kWindow) {
    count =
        simd::find_bytes(text_.substr(scanned_, kWindow), bytes_, static_cast<uint32_t>(scanned_), positions);
  }
  return {.next = positions, .end = positions + count};
}

// The splitting of one row. It lives in registers, so all of it is inlined into `split`.
class RowSplitter::Scan {
 public:
  Scan(RowSplitter& splitter, Cell* cells, size_t capacity)
      : splitter_(splitter),
        dialect_(splitter.dialect_),
        text_(splitter.text_.data()),
        cursor_(splitter.cursor_),
        cells_(cells),
        capacity_(capacity),
        start_(splitter.start_),
        one_byte_delimiter_(dialect_.delimiter.size() == 1 &&
                                    dialect_.delimiter[0] != dialect_.row_terminator[0] &&
                                    dialect_.delimiter[0] != '\r'
                                ? byte_of(dialect_.delimiter[0])
                                : kNoByte) {}

  Row run() {
    while (has_mark()) {
      const size_t at = *cursor_.next++;
      const int byte = static_cast<uint8_t>(text_[at]);
      if (byte == one_byte_delimiter_) [[likely]] {
        end_field(at, at + 1);
      } else if (byte == byte_of(dialect_.quote)) {
        if (at == start_ && !pass_quoted(byte)) return finish(Ending::open_quote, splitter_.text_.size(), 0);
      } else if (byte == byte_of(dialect_.escape)) {
        if ((!dialect_.quote || dialect_.redshift) && at + 1 < splitter_.text_.size()) pass_escaped(at);
      } else if (const size_t size = splitter_.terminator_at(at); size > 0 && may_end_row(at)) {
        return finish(Ending::terminator, at, size);
      } else if (one_byte_delimiter_ == kNoByte && splitter_.delimiter_.size_at(splitter_.text_, at) > 0) {
        end_field(at, at + dialect_.delimiter.size());
        skip_marks_before(start_);
      } else if (byte == '\n') {
        ++row_.inner_lines;
      } else if (byte == '\'' && at == start_ && dialect_.redshift && dialect_.quote && !pass_quoted(byte)) {
        return finish(Ending::open_quote, splitter_.text_.size(), 0);
      }
    }
    return finish(Ending::end_of_text, splitter_.text_.size(), 0);
  }

 private:
  bool has_mark() {
    if (cursor_.next == cursor_.end) [[unlikely]] {
      cursor_ = splitter_.marks_.next_window();
      return cursor_.next != cursor_.end;
    }
    return true;
  }

  void skip_marks_before(size_t position) {
    while (has_mark() && *cursor_.next < position) ++cursor_.next;
  }

  void pass_escaped(size_t at) {
    flags_ |= kHasEscapes;
    if (text_[at + 1] == '\n') ++row_.inner_lines;
    skip_marks_before(at + 2);
  }

  // Returns false if the quote does not close.
  bool pass_quoted(int quote) {
    while (has_mark()) {
      const size_t at = *cursor_.next++;
      const int byte = static_cast<uint8_t>(text_[at]);
      const bool is_quote = byte == quote;
      if (is_quote && (at + 1 == splitter_.text_.size() || text_[at + 1] != text_[at])) {
        flags_ |= kQuoted;
        closing_quote_ = at;
        return true;
      }
      if (is_quote || byte == byte_of(dialect_.escape)) pass_escaped(at);
      if (byte == '\n') ++row_.inner_lines;
    }
    return false;
  }

  void end_field(size_t end, size_t next_start) {
    if ((flags_ & kQuoted) != 0) [[unlikely]] {
      if (closing_quote_ + 1 != end) row_.fault = "text follows a closing quote";
      ++start_;
      end = closing_quote_;
    }
    cells_[std::min(row_.fields++, capacity_)] = {
        .offset = static_cast<uint32_t>(start_),
        .size = (static_cast<uint32_t>(end - start_) & kSizeMask) | flags_};
    start_ = next_start;
    flags_ = 0;
  }

  bool may_end_row(size_t at) {
    if (row_.fields + 1 >= splitter_.known_columns_ || at == splitter_.start_) return true;
    has_passed_terminator_ = true;
    return false;
  }

  Row finish(Ending ending, size_t content_end, size_t terminator_size) {
    if (ending != Ending::terminator && !splitter_.is_final_) return {};
    end_field(content_end, 0);
    if (const size_t known = splitter_.known_columns_; known > 0 && row_.fields > known) {
      // The last field takes the rest of the row. After a passed terminator, that means a short row ran into
      // the next.
      if (has_passed_terminator_) row_.fault = "the row has too few fields, and runs into the next";
      cells_[known - 1].size = static_cast<uint32_t>(content_end - cells_[known - 1].offset) & kSizeMask;
      row_.fields = known;
    }
    row_.ending = ending;
    row_.content_end = content_end;
    row_.end = splitter_.start_ = content_end + terminator_size;
    if (terminator_size > 1) skip_marks_before(row_.end);
    splitter_.cursor_ = cursor_;
    return row_;
  }

  RowSplitter& splitter_;
  const Dialect& dialect_;
  const char* text_;
  Marks::Cursor cursor_;
  Cell* cells_;
  size_t capacity_;
  size_t start_;  // of the field
  int one_byte_delimiter_;
  uint32_t flags_ = 0;
  size_t closing_quote_ = 0;
  bool has_passed_terminator_ = false;
  Row row_;
};

RowSplitter::RowSplitter(const Dialect& dialect, size_t known_columns)
    : dialect_(dialect),
      known_columns_(known_columns),
      delimiter_(dialect.delimiter),
      terminator_(dialect.row_terminator),
      terminator_with_cr_(terminator_with_cr(dialect)),
      marks_(dialect) {}

void RowSplitter::set_text(std::string_view text, bool is_final, size_t start) {
  text_ = text;
  is_final_ = is_final;
  start_ = start;
  const size_t look_ahead = std::max(dialect_.delimiter.size(), dialect_.row_terminator.size() + 1);
  limit_ = is_final ? text.size() : text.size() - std::min(text.size(), look_ahead);
  marks_.set_text(text.substr(0, limit_), start);
  cursor_ = {};
}

size_t RowSplitter::terminator_at(size_t position) const {
  const size_t size = terminator_.size_at(text_, position);
  return size > 0 ? size : terminator_with_cr_.size_at(text_, position);
}

[[gnu::flatten]] RowSplitter::Row RowSplitter::split(Cell* cells, size_t capacity) {
  return dialect_.widths.empty() ? Scan(*this, cells, capacity).run() : split_by_widths(cells);
}

RowSplitter::Row RowSplitter::split_by_widths(Cell* cells) {
  Row row{.ending = Ending::terminator};
  size_t end = start_;
  while (end < limit_ && terminator_at(end) == 0) ++end;
  if (end >= limit_ && !is_final_) return {};
  if (end == text_.size()) row.ending = Ending::end_of_text;
  size_t at = start_;
  for (const size_t width : dialect_.widths) {
    const size_t begin = at;
    size_t characters = 0;
    for (; at < end && (characters < width || continues_character(text_[at])); ++at)
      characters += continues_character(text_[at]) ? 0U : 1U;
    cells[row.fields++] = {.offset = static_cast<uint32_t>(begin),
                           .size = static_cast<uint32_t>(at - begin) & kSizeMask};
    // Editors strip the spaces that pad the last column.
    if (characters < width && row.fields < dialect_.widths.size())
      row.fault = "the row is shorter than its widths";
  }
  if (text_.substr(at, end - at).find_first_not_of(' ') != std::string_view::npos)
    row.fault = "the row is longer than its widths";
  row.content_end = end;
  row.end = start_ = end + (end < text_.size() ? terminator_at(end) : 0);
  return row;
}

}  // namespace tablehaul
