#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "bytes/simd.h"
#include "format/delimited/dialect.h"

namespace tablehaul {

// Takes doubled quotes and escapes out of fields. SIMD finds them, and what lies between is copied whole.
class FieldUnescaper {
 public:
  explicit FieldUnescaper(const Dialect& dialect);

  // The text, in a Buffer, from which fields will be given in order.
  void set_text(std::string_view text);

  // Writes the field's value to another Buffer, and returns its end.
  char* write(std::string_view field, bool is_quoted, char* out);

 private:
  const Dialect& dialect_;
  simd::ByteSet specials_;
  Buffer words_;
  std::optional<simd::MarkWalker> marks_;
};

}  // namespace tablehaul
