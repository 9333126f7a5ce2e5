#include "format/delimited/field_unescaper.h"

#include <algorithm>
#include <charconv>

namespace tablehaul {
namespace {

// Netezza escapes nothing by default, so a backslash before an ordinary character is data there.
bool is_escape_in_netezza(const Dialect& dialect, std::string_view field, char next) {
  return next == dialect.escape || next == dialect.quote || next == '\r' || next == '\n' ||
         next == dialect.delimiter[0] || next == dialect.row_terminator[0] || field.substr(1) == dialect.null;
}

// The byte that a letter, or a number in octal or hex, stands for. Moves `at` past it.
char take_postgres_escape(const char*& at, const char* end) {
  const size_t letter = std::string_view("bfnrtv").find(*at);
  auto meaning = static_cast<uint8_t>(letter == std::string_view::npos ? *at : "\b\f\n\r\t\v"[letter]);
  const bool is_hex = *at == 'x';
  const auto [after, failure] =
      std::from_chars(at + (is_hex ? 1 : 0), std::min(at + 3, end), meaning, is_hex ? 16 : 8);
  at = failure == std::errc() ? after : at + 1;
  return static_cast<char>(meaning);
}

}  // namespace

FieldUnescaper::FieldUnescaper(const Dialect& dialect) : dialect_(dialect) {
  std::string specials;
  if (dialect.quote && !dialect.redshift) specials += *dialect.quote;
  if (dialect.escape) specials += *dialect.escape;
  specials_ = simd::ByteSet(specials);
}

void FieldUnescaper::set_text(std::string_view text) {
  auto* words = words_.reset<uint64_t>(text.size() / 64 + 2);
  simd::mark_bytes(text, specials_, words);
  marks_.emplace(text, words);
}

char* FieldUnescaper::write(std::string_view field, bool is_quoted, char* out) {
  // A copy, because a store through `out` could otherwise change any member.
  simd::MarkWalker marks = marks_.value();  // NOLINT(bugprone-unchecked-optional-access): see set_text
  const char* copied = field.begin();
  for (; marks.next() + 1 < field.end(); marks.advance()) {
    const char* at = marks.next();
    if (at < copied || (!is_quoted && *at != dialect_.escape) ||
        (dialect_.netezza && !is_escape_in_netezza(dialect_, field, at[1])))
      continue;
    out = copy_padded(out, copied, static_cast<size_t>(at - copied));
    copied = at + 1;
    *out++ = dialect_.postgres ? take_postgres_escape(copied, field.end()) : *copied++;
  }
  marks_ = marks;
  return copy_padded(out, copied, static_cast<size_t>(field.end() - copied));
}

}  // namespace tablehaul
