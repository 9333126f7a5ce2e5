#pragma once

#include <string_view>

#include "bytes/simd.h"
#include "format/delimited/dialect.h"
#include "table/batch.h"
#include "table/losses.h"

namespace tablehaul {

// Turns a column of text into fields as a dialect spells them: quoted, escaped, or the NULL marker.
// One SIMD pass marks the bytes that may need care, so most columns are passed on untouched.
class FieldEscaper {
 public:
  FieldEscaper(const Dialect& dialect, size_t column_count);

  // Whether the text of this column is sure to need nothing, without a look at it.
  bool leaves_alone(const Column& typed) const;

  // Returns `text` itself if no value changes, and otherwise `scratch`. `prefix` goes before each value.
  const Column& escape(const Column& text, std::string_view prefix, const Place& place, Column& scratch);

 private:
  using Marks = simd::MarkWalker;

  bool has_reserved_value(const Column& text) const;
  bool is_reserved(std::string_view value) const;
  bool is_special(std::string_view rest) const;

  char* write_quoted(char* out, std::string_view value, Marks& marks) const;
  char* write_escaped(char* out, std::string_view value, Marks& marks, const Place& place, size_t row) const;
  char* write_plain(char* out, std::string_view value, Marks& marks, const Place& place, size_t row) const;
  char* write_null_lookalike(char* out, const Place& place, size_t row) const;

  const Dialect& dialect_;
  simd::ByteSet candidates_;
  std::array<bool, 256> always_special_{};
  bool guard_end_of_copy_;
  bool leaves_numbers_alone_ = false;
  Buffer null_marker_;
  Buffer marks_;
};

}  // namespace tablehaul
