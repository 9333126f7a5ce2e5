#pragma once

#include <vector>

#include "bytes/simd.h"
#include "format/delimited/dialect.h"
#include "table/raw_rows.h"

namespace tablehaul {

// Finds the rows and fields of delimited text, in one pass from a known row start, so it never has to guess.
// SIMD lists the few bytes that can matter; a small state machine walks that list.
class RowSplitter {
 public:
  // Flags in a Cell's size. The cell of a quoted field leaves the quotes out.
  static constexpr uint32_t kQuoted = 1U << 30;
  static constexpr uint32_t kHasEscapes = 1U << 31;
  static constexpr uint32_t kSizeMask = kQuoted - 1;

  // The flags leave a size 30 bits. Any more follow from where the next field starts, or the row ends.
  static uint32_t whole_size(Cell cell, uint32_t next_start) {
    const uint32_t room = next_start - cell.offset;
    return room - ((room - cell.size) & kSizeMask);
  }

  enum class Ending : uint8_t {
    terminator,
    end_of_text,  // where the text is final, with no terminator
    open_quote,   // where the text is final, inside quotes
    needs_more,
  };

  struct Row {
    Ending ending = Ending::needs_more;
    size_t content_end = 0;
    size_t end = 0;  // after the terminator
    size_t fields = 0;
    size_t inner_lines = 0;
    const char* fault = nullptr;
  };

  // With `known_columns`, a field ends only at its own separator, as bcp has it.
  explicit RowSplitter(const Dialect& dialect, size_t known_columns = 0);

  // Takes the text, which must lie in a Buffer, and the start of the next row in it.
  void set_text(std::string_view text, bool is_final, size_t start);

  // Splits the next row. `cells` needs room for `capacity` + 1; any further fields are only counted.
  Row split(Cell* cells, size_t capacity);

 private:
  // Positions of the bytes that can matter, a window at a time.
  class Marks {
   public:
    struct Cursor {
      const uint32_t* next = nullptr;
      const uint32_t* end = nullptr;
    };

    explicit Marks(const Dialect& dialect);
    void set_text(std::string_view text, size_t start);
    Cursor next_window();  // empty at the end of the text

   private:
    simd::ByteSet bytes_;
    std::string_view text_;
    size_t scanned_ = 0;
    Buffer positions_;
  };

  // Most are a few bytes, which one comparison of words tests.
  class Separator {
   public:
    explicit Separator(std::string bytes);

    // Its size if `text` has it at `position`, or else 0.
    size_t size_at(std::string_view text, size_t position) const {
      if (((load<uint64_t>(text.data() + position) ^ start_) & mask_) != 0) return 0;
      const std::string_view rest(text.begin() + position, text.end());
      const bool is_whole =
          bytes_.size() <= sizeof start_ ? bytes_.size() <= rest.size() : rest.starts_with(bytes_);
      return is_whole ? bytes_.size() : 0;
    }

   private:
    std::string bytes_;
    uint64_t start_ = 0;
    uint64_t mask_ = 0;
  };

  class Scan;

  Row split_by_widths(Cell* cells);
  size_t terminator_at(size_t position) const;

  const Dialect& dialect_;
  size_t known_columns_;
  Separator delimiter_;
  Separator terminator_;
  Separator terminator_with_cr_;  // empty if only the exact one ends a row
  Marks marks_;
  Marks::Cursor cursor_;
  std::string_view text_;
  bool is_final_ = false;
  size_t limit_ = 0;  // a separator that starts before this lies wholly in the text
  size_t start_ = 0;
};

}  // namespace tablehaul
