#include "format/delimited/field_escaper.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace tablehaul {
namespace {

// Alone on a line, this ends the data for psql and for PostgreSQL before 18, even in CSV.
constexpr std::string_view kEndOfCopy = "\\.";

bool is_newline(char byte) { return byte == '\n' || byte == '\r'; }

// Whether `rest` starts with `separator`, or ends in its first bytes.
bool starts_separator(std::string_view rest, std::string_view separator) {
  return separator.starts_with(rest.substr(0, separator.size()));
}

char* copy_range(char* out, const char* from, const char* to) {
  return copy_padded(out, from, static_cast<size_t>(to - from));
}

}  // namespace

FieldEscaper::FieldEscaper(const Dialect& dialect, size_t column_count)
    : dialect_(dialect), guard_end_of_copy_(dialect.quote && column_count == 1) {
  // Line ends are special whatever the terminator is, because most readers end a row at any of them.
  std::string special = "\r\n";
  if (dialect.quote) special += *dialect.quote;
  if (dialect.escape) special += *dialect.escape;
  if (dialect.postgres) special += std::string_view("\t\0", 2);
  std::string candidates = special;
  for (const std::string& separator : {dialect.delimiter, dialect.row_terminator}) {
    candidates += separator[0];
    if (separator.size() == 1) special += separator;
  }
  for (const char byte : special) always_special_[static_cast<uint8_t>(byte)] = true;
  candidates_ = simd::ByteSet(candidates);
  null_marker_.append(dialect.null);

  constexpr std::string_view kInNumbers =
      "0123456789abcdef+-.: InfinityNaN";  // and in dates, times and UUIDs
  leaves_numbers_alone_ =
      candidates.find_first_of(kInNumbers) == std::string::npos &&
      (dialect.null.empty() || dialect.null.find_first_not_of(kInNumbers) != std::string::npos);
}

bool FieldEscaper::leaves_alone(const Column& typed) const {
  return leaves_numbers_alone_ && has_fixed_width(typed.type.kind) &&
         (typed.null_count == 0 || dialect_.null.empty());
}

[[gnu::always_inline]] inline bool FieldEscaper::is_special(std::string_view rest) const {
  return always_special_[static_cast<uint8_t>(rest[0])] || starts_separator(rest, dialect_.delimiter) ||
         starts_separator(rest, dialect_.row_terminator);
}

// A value that holds no special byte, and still cannot be written as it is.
bool FieldEscaper::is_reserved(std::string_view value) const {
  if (value.empty()) return dialect_.quote || dialect_.null.empty();
  return value == dialect_.null || (guard_end_of_copy_ && value == kEndOfCopy);
}

bool FieldEscaper::has_reserved_value(const Column& text) const {
  const size_t* offsets = text.offsets.as<size_t>();
  if (is_reserved({})) {
    size_t empty = 0;
    for (size_t row = 0; row < text.rows; ++row) empty += (offsets[row + 1] - offsets[row] - 1) >> 63;
    if (empty > text.null_count) return true;
  }
  const bool marker_is_marked = dialect_.escape && dialect_.null.contains(*dialect_.escape);
  if ((dialect_.null.empty() || marker_is_marked) && !guard_end_of_copy_) return false;
  for (size_t row = 0; row < text.rows; ++row) {
    if (is_reserved(text.bytes_at(row)) && !text.is_null(row)) return true;
  }
  return false;
}

char* FieldEscaper::write_quoted(char* out, std::string_view value, Marks& marks) const {
  const char* const end = value.end();
  while (marks.next() < end && !is_special({marks.next(), end})) marks.advance();
  if (marks.next() >= end && !is_reserved(value)) return copy_range(out, value.begin(), end);

  const char quote = dialect_.quote.value_or('"');
  const char escape = dialect_.escape.value_or(quote);
  const char* copied = value.begin();
  *out++ = quote;
  for (; marks.next() < end; marks.advance()) {
    const char* at = marks.next();
    if (*at != quote && *at != escape) continue;
    out = copy_range(out, copied, at);
    *out++ = escape;
    copied = at;
  }
  out = copy_range(out, copied, end);
  *out++ = quote;
  return out;
}

char* FieldEscaper::write_escaped(char* out, std::string_view value, Marks& marks, const Place& place,
                                  size_t row) const {
  const char escape = dialect_.escape.value_or('\\');
  const char* copied = value.begin();
  bool counted_nul = false;
  for (; marks.next() < value.end(); marks.advance()) {
    const char* at = marks.next();
    if (!is_special({at, value.end()})) continue;
    out = copy_range(out, copied, at);
    copied = at + 1;
    char byte = *at;
    if (dialect_.postgres) {
      if (byte == '\0') {
        if (!std::exchange(counted_nul, true)) {
          place.lose(Loss::nul, row, "the text holds a NUL, which PostgreSQL cannot store",
                     "Choose another format", "remove it");
        }
        continue;
      }
      if (byte == '\t') byte = 't';
      if (byte == '\n') byte = 'n';
      if (byte == '\r') byte = 'r';
    }
    *out++ = escape;
    *out++ = byte;
  }
  return copy_range(out, copied, value.end());
}

char* FieldEscaper::write_plain(char* out, std::string_view value, Marks& marks, const Place& place,
                                size_t row) const {
  constexpr std::string_view kRemedy = "Choose a dialect with a quote or an escape";
  copy_range(out, value.begin(), value.end());
  const bool rows_are_lines = std::ranges::all_of(dialect_.row_terminator, is_newline);
  bool replaced = false;
  for (; marks.next() < value.end(); marks.advance()) {
    const std::string_view rest(marks.next(), value.end());
    if (rows_are_lines && is_newline(rest[0])) {
      if (!std::exchange(replaced, true)) {
        place.lose(Loss::newlines, row, "the text holds a line break", kRemedy, "write a space instead");
      }
      out[rest.begin() - value.begin()] = ' ';
    } else if (starts_separator(rest, dialect_.delimiter) ||
               starts_separator(rest, dialect_.row_terminator)) {
      place.refuse(row, "the value holds the delimiter or row terminator, or ends in its first bytes",
                   fmt::format("{}, or other separators.", kRemedy));
    }
  }
  const std::string_view written(out, value.size());
  if (replaced && (written.contains(dialect_.delimiter) || written.ends_with(dialect_.delimiter[0]))) {
    place.refuse(row, "a space for the line break would spell the delimiter", fmt::format("{}.", kRemedy));
  }
  return out + value.size();
}

// Writes a value whose field would be the NULL marker, in a dialect without quotes.
char* FieldEscaper::write_null_lookalike(char* out, const Place& place, size_t row) const {
  const std::string& marker = dialect_.null;
  if (marker.empty()) {
    place.lose(Loss::empty_vs_null, row, "an empty value would read back as NULL",
               "Set a marker with --out-null", "write both alike");
    return out;
  }
  if (!dialect_.escape || marker.contains(*dialect_.escape)) {
    place.refuse(row, "the value would read back as NULL", "Choose another marker with --out-null.");
  }
  *out++ = *dialect_.escape;
  if (!dialect_.postgres) return std::ranges::copy(marker, out).out;
  // In octal, since a letter after the backslash may have a meaning.
  return fmt::format_to(out, "{:03o}{}", static_cast<uint8_t>(marker[0]), marker.substr(1));
}

const Column& FieldEscaper::escape(const Column& text, std::string_view prefix, const Place& place,
                                   Column& scratch) {
  const size_t word_count = (text.data.size() + 63) / 64;
  auto* words = marks_.reset<uint64_t>(word_count + 1);
  const size_t marked = simd::mark_bytes(text.data.view(), candidates_, words);
  const bool has_reserved = has_reserved_value(text);
  const bool writes_nulls =
      text.null_count > 0 && (!dialect_.null.empty() || has_reserved || !prefix.empty());
  if (marked == 0 && !has_reserved && !writes_nulls && prefix.empty()) return text;

  const size_t rows = scratch.rows = text.rows;
  size_t* offsets = scratch.begin_offsets();
  constexpr size_t kMostAdded = 3;  // two quotes, or an escape in octal
  char* const start = scratch.data.reset(text.data.size() + marked +
                                         rows * (kMostAdded + prefix.size() + dialect_.null.size()));
  char* out = start;
  Marks marks(text.data.view(), words);
  const char* const bytes = text.data.data();
  const size_t* const bounds = text.offsets.as<size_t>();
  for (size_t row = 0; row < rows; ++row) {
    const std::string_view value(bytes + bounds[row], bytes + bounds[row + 1]);
    if (writes_nulls && text.is_null(row)) {
      out = copy_padded(out, null_marker_.data(), null_marker_.size());
    } else {
      char* const field = out;
      if (!prefix.empty()) out = std::ranges::copy(prefix, out).out;
      if (marks.next() >= value.end() && !(has_reserved && is_reserved(value))) {
        out = copy_padded(out, value.data(), value.size());
      } else if (dialect_.quote) {
        out = write_quoted(out, value, marks);
      } else {
        out = dialect_.escape ? write_escaped(out, value, marks, place, row)
                              : write_plain(out, value, marks, place, row);
        if (std::string_view(field, out) == dialect_.null) out = write_null_lookalike(field, place, row);
      }
    }
    offsets[row + 1] = static_cast<size_t>(out - start);
  }
  scratch.data.set_end(out);
  return scratch;
}

}  // namespace tablehaul
