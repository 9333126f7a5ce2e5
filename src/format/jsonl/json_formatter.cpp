#include "format/jsonl/json_formatter.h"

#include <fmt/format.h>

#include "bytes/simd.h"
#include "table/column_text.h"
#include "table/number_text.h"

namespace tablehaul {
namespace {

constexpr size_t kLongestEscape = 6;

char* write_string(char* out, std::string_view value) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  *out++ = '"';
  for (const char byte : value) {
    if (static_cast<uint8_t>(byte) >= ' ' && byte != '"' && byte != '\\') [[likely]] {
      *out++ = byte;
    } else if (const size_t special = kSpecial.find(byte); special != std::string_view::npos) {
      *out++ = '\\';
      *out++ = kLetters[special];
    } else {
      out = fmt::format_to(out, "\\u{:04x}", int{byte});
    }
  }
  *out++ = '"';
  return out;
}

std::vector<std::string> keys_before(const Schema& schema) {
  require_distinct_names(schema, "JSON");
  std::vector<std::string> before;
  for (const Field& field : schema) {
    std::string key(kLongestEscape * field.name.size() + 2, '\0');
    key.resize(static_cast<size_t>(write_string(key.data(), field.name) - key.data()));
    before.push_back((before.empty() ? "{" : ",") + key + ":");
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

    auto* marks = marks_.reset<uint64_t>(text.data.size() / 64 + 2);
    const size_t marked = simd::mark_json_specials(text.data.view(), marks);
    Column& fields = scratch.fields;
    fields.rows = text.rows;
    size_t* offsets = fields.begin_offsets();
    char* const start = fields.data.reset(text.data.size() + kLongestEscape * (marked + text.rows));
    char* out = start;
    simd::MarkWalker walker(text.data.view(), marks);
    for (size_t row = 0; row < text.rows; ++row) {
      const std::string_view value = text.bytes_at(row);
      const bool has_special = walker.next() < value.end();
      while (walker.next() < value.end()) walker.advance();
      if (text.is_null(row)) {
        out = std::ranges::copy(std::string_view("null"), out).out;
      } else if (kind == Kind::boolean && (value == "1" || value == "0")) {
        out = std::ranges::copy(std::string_view(value == "1" ? "true" : "false"), out).out;
      } else if (is_exact_number || text.is_json_literal(row) || (is_number(kind) && is_json_number(value))) {
        out = copy_padded(out, value.data(), value.size());
      } else if (has_special) {
        out = write_string(out, value);
      } else {
        *out = '"';
        out = copy_padded(out + 1, value.data(), value.size());
        *out++ = '"';
      }
      offsets[row + 1] = static_cast<size_t>(out - start);
    }
    fields.data.set_end(out);
    return fields;
  }

  Buffer marks_;
};

}  // namespace

std::unique_ptr<RowFormatter> make_json_formatter(const Schema& schema, Losses& losses) {
  return std::make_unique<JsonFormatter>(schema, losses);
}

}  // namespace tablehaul
