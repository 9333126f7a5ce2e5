#include "format/bcp/spelling.h"

#include <algorithm>

#include "table/column_text.h"

namespace tablehaul::bcp {
namespace {

constexpr std::string_view kNul("\0", 1);

bool has_empty_or_nul(const Column& text) {
  const size_t* offsets = text.offsets.as<size_t>();
  size_t empty = 0;
  for (size_t row = 0; row < text.rows; ++row) empty += offsets[row + 1] == offsets[row] ? 1 : 0;
  return empty > text.null_count || text.data.view().contains('\0');
}

// `change(value, out)` writes at most one byte more than the value has, and returns the end.
template <class Change>
const Column& change_each(const Column& text, Column& out, Change change) {
  out.reset(Type{}, text.rows);
  size_t* offsets = out.begin_offsets();
  char* const start = out.data.room(text.data.size() + text.rows);
  char* end = start;
  for (size_t row = 0; row < text.rows; offsets[++row] = static_cast<size_t>(end - start)) {
    if (text.null_count > 0 && text.is_null(row)) {
      out.set_null(row);
    } else {
      end = change(text.bytes_at(row), row, end);
    }
  }
  out.data.set_end(end);
  return out;
}

char* copy(char* out, std::string_view value) { return copy_padded(out, value.data(), value.size()); }

}  // namespace

const Column& respell(const Column& text, Kind kind, bool marks_empty, const Place& place, Column& out) {
  if (kind == Kind::decimal) {
    return change_each(text, out, [](std::string_view value, size_t /*row*/, char* end) {
      const size_t sign = value.starts_with('-') ? 1 : 0;
      *end = '-';
      return copy(end + sign, value.substr(sign + (value.substr(sign).starts_with("0.") ? 1 : 0)));
    });
  }
  if (kind == Kind::timestamp_offset) {
    return change_each(text, out, [](std::string_view value, size_t /*row*/, char* end) {
      if (value.size() <= 6 || value[value.size() - 3] != ':') return copy(end, value);
      end = copy(end, value.substr(0, value.size() - 6));
      *end = ' ';
      return copy(end + 1, value.substr(value.size() - 6));
    });
  }
  const bool is_hex = kind == Kind::binary || kind == Kind::uuid;
  if (!is_hex && (!marks_empty || !has_empty_or_nul(text))) return text;
  change_each(text, out, [&](std::string_view value, size_t row, char* end) {
    if (marks_empty && value == kNul)
      place.lose(Loss::nul, row, "a lone NUL would read back as the empty string", "Choose another format",
                 "write it so");
    *end = '\0';
    return value.empty() && marks_empty ? end + 1 : copy(end, value);
  });
  for (char& c : std::span(out.data.data(), is_hex ? out.data.size() : 0))
    c = c >= 'a' && c <= 'f' ? static_cast<char>(c - 'a' + 'A') : c;
  return out;
}

}  // namespace tablehaul::bcp
