#include "format/delimited/delimited_formatter.h"

#include <algorithm>

#include "bytes/text_encoder.h"
#include "format/delimited/field_escaper.h"
#include "table/column_text.h"

namespace tablehaul {
namespace {

constexpr std::string_view kNul("\0", 1);

std::vector<std::string> delimiters_before(const Dialect& dialect, size_t columns) {
  std::vector<std::string> before(columns, dialect.delimiter);
  if (columns > 0) before[0].clear();
  return before;
}

// Fills `out` with what `append(value, row)` adds to its data for each value that is not NULL.
template <class Append>
const Column& respell(const Column& text, Column& out, Append append) {
  out.reset(Type{}, text.rows);
  size_t* offsets = out.begin_offsets();
  for (size_t row = 0; row < text.rows; ++row) {
    text.is_null(row) ? out.set_null(row) : append(text.bytes_at(row), row);
    offsets[row + 1] = out.data.size();
  }
  return out;
}

// bcp writes '' as a NUL, no zero before a decimal point, a space before an offset, and hex in upper case.
const Column& respell_for_bcp(const Column& text, Kind kind, const Place& place, Column& out) {
  return respell(text, out, [&](std::string_view value, size_t row) {
    const size_t start = out.data.size();
    if (value == kNul)
      place.lose(Loss::nul, row, "a lone NUL would read back as the empty string", "Choose another format",
                 "write it so");
    if (value.empty()) value = kNul;
    if (kind == Kind::decimal && (value.starts_with("0.") || value.starts_with("-0."))) {
      out.data.append(value.substr(0, value.find('0')));
      value.remove_prefix(value.find('.'));
    }
    if (kind == Kind::timestamp_offset && value.size() > 6 && value[value.size() - 3] == ':') {
      out.data.append(value.substr(0, value.size() - 6));
      out.data.append(" ");
      value.remove_prefix(value.size() - 6);
    }
    out.data.append(value);
    if (kind != Kind::binary && kind != Kind::uuid) return;
    for (char& c : std::span(out.data.data() + start, value.size()))
      c = c >= 'a' && c <= 'f' ? static_cast<char>(c - 'a' + 'A') : c;
  });
}

class DelimitedFormatter final : public RowFormatter {
 public:
  DelimitedFormatter(const Dialect& dialect, const Schema& schema, Losses& losses)
      : RowFormatter(schema, delimiters_before(dialect, schema.size()), dialect.row_terminator, losses),
        dialect_(dialect),
        escaper_(dialect, schema.size()) {
    if (dialect.encoding == kNetezzaEncoding) latin9_.emplace("iso-8859-15");
  }

 private:
  const Column& spell(const Column& column, const Field& field, const Place& place,
                      Scratch& scratch) override {
    const Kind kind = place.first_row == Place::kHeader ? Kind::string : field.type.kind;
    const Column* text = &as_text(column, scratch.text);
    if (dialect_.bcp) {
      text = &respell_for_bcp(*text, kind, place, scratch.respelled);
    } else if (escaper_.leaves_alone(column)) {
      return *text;
    } else if (latin9_ && is_latin9_in_netezza(field) && place.first_row != Place::kHeader) {
      text = &respell(*text, scratch.respelled, [&, &encoder = *latin9_](std::string_view value, size_t row) {
        if (encoder.append(value, scratch.respelled.data).count == 0) return;
        place.lose(Loss::characters, row, "Netezza's varchar is Latin-9, which lacks a character of the text",
                   "Pass --out-encoding utf-8", "write ? instead");
      });
    }
    // Without \x, PostgreSQL would store the hex digits themselves.
    return escaper_.escape(*text, dialect_.postgres && kind == Kind::binary ? "\\\\x" : "", place,
                           scratch.fields);
  }

  const Dialect& dialect_;
  FieldEscaper escaper_;
  std::optional<TextEncoder> latin9_;
};

}  // namespace

std::unique_ptr<RowFormatter> make_delimited_formatter(const Dialect& dialect, const Schema& schema,
                                                       Losses& losses) {
  return std::make_unique<DelimitedFormatter>(dialect, schema, losses);
}

}  // namespace tablehaul
