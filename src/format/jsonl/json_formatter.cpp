#include "format/jsonl/json_formatter.h"

#include <fmt/format.h>

#include "bytes/simd.h"
#include "table/column_text.h"
#include "table/number_text.h"

namespace tablehaul {
namespace {

constexpr size_t kLongestEscape = 6;

char* write_escape(char* out, char byte) {
  const char letter = byte == '\n' ? 'n' : byte == '\t' ? 't' : byte == '\r' ? 'r' : byte;
  if (letter < ' ') return fmt::format_to(out, "\\u{:04x}", int{byte});
  *out++ = '\\';
  *out++ = letter;
  return out;
}

// `specials` must be at or past the value's start.
char* write_string(char* out, std::string_view value, simd::MarkWalker& specials) {
  const char* copied = value.begin();
  *out++ = '"';
  for (; specials.next() < value.end(); specials.advance()) {
    out = write_escape(copy_padded(out, copied, static_cast<size_t>(specials.next() - copied)),
                       *specials.next());
    copied = specials.next() + 1;
  }
  out = copy_padded(out, copied, static_cast<size_t>(value.end() - copied));
  *out++ = '"';
  return out;
}

// Fills `fields` with what `write(out, value, row, specials)` makes of each value of `text`.
void write_each(const Column& text, Buffer& marks, Column& fields, auto write) {
  auto* words = marks.reset<uint64_t>(text.data.size() / 64 + 2);
  const size_t marked = simd::mark_json_specials(text.data.view(), words);
  simd::MarkWalker specials(text.data.view(), words);
  const size_t rows = fields.rows = text.rows;
  size_t* offsets = fields.begin_offsets();
  char* const start = fields.data.reset(text.data.size() + kLongestEscape * (marked + rows));
  char* out = start;
  // Locals, because a store through `out` could otherwise change any member.
  const char* const bytes = text.data.data();
  const size_t* const bounds = text.offsets.as<size_t>();
  const bool has_nulls = text.null_count > 0;
  for (size_t row = 0; row < rows; ++row) {
    out = has_nulls && text.is_null(row)
              ? std::ranges::copy(std::string_view("null"), out).out
              : write(out, std::string_view(bytes + bounds[row], bytes + bounds[row + 1]), row, specials);
    offsets[row + 1] = static_cast<size_t>(out - start);
  }
  fields.data.set_end(out);
}

void write_strings(const Column& text, Buffer& marks, Column& fields) {
  write_each(text, marks, fields, [](char* out, std::string_view value, size_t, simd::MarkWalker& specials) {
    return write_string(out, value, specials);
  });
}

std::vector<std::string> keys_before(const Schema& schema) {
  require_distinct_names(schema, "JSON");
  std::vector<std::string> before;
  Buffer marks;
  Column key;
  for (const Column& name : header_of(schema).columns) {
    write_strings(name, marks, key);
    before.push_back(fmt::format("{}{}:", before.empty() ? '{' : ',', key.data.view()));
  }
  return before;
}

class JsonFormatter final : public RowFormatter {
 public:
  JsonFormatter(const Schema& schema, Losses& losses)
      : RowFormatter(schema, keys_before(schema), schema.empty() ? "{}\n" : "}\n", losses) {}

 private:
  const Column& spell(const Column& column, const Field& field, const Place& /*place*/,
                      Scratch& scratch) override {
    const Kind kind = field.type.kind;
    const Column& text = as_text(column, scratch.text);
    const bool is_exact_number = is_number(kind) && has_fixed_width(column.type.kind) &&
                                 kind != Kind::float32 && kind != Kind::float64;
    if (is_exact_number && text.null_count == 0) return text;

    const auto as_it_is = [](char* out, std::string_view value, auto&&...) {
      return copy_padded(out, value.data(), value.size());
    };
    if (is_exact_number) {
      write_each(text, marks_, scratch.fields, as_it_is);
    } else if (kind != Kind::boolean && !is_number(kind) && text.marks.empty()) {
      write_strings(text, marks_, scratch.fields);
    } else {
      write_each(text, marks_, scratch.fields,
                 [&](char* out, std::string_view value, size_t row, simd::MarkWalker& specials) {
                   if (kind == Kind::boolean && (value == "1" || value == "0"))
                     return std::ranges::copy(std::string_view(value == "1" ? "true" : "false"), out).out;
                   if (!text.is_json_literal(row) && !(is_number(kind) && is_json_number(value)))
                     return write_string(out, value, specials);
                   while (specials.next() < value.end()) specials.advance();
                   return as_it_is(out, value);
                 });
    }
    return scratch.fields;
  }

  Buffer marks_;
};

}  // namespace

std::unique_ptr<RowFormatter> make_json_formatter(const Schema& schema, Losses& losses) {
  return std::make_unique<JsonFormatter>(schema, losses);
}

}  // namespace tablehaul
