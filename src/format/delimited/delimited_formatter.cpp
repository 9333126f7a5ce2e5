#include "format/delimited/delimited_formatter.h"

#include <algorithm>

#include "bytes/text_encoder.h"
#include "format/bcp/spelling.h"
#include "format/delimited/field_escaper.h"
#include "table/column_text.h"

namespace tablehaul {
namespace {

std::vector<std::string> delimiters_before(const Dialect& dialect, size_t columns) {
  std::vector<std::string> before(columns, dialect.delimiter);
  if (columns > 0) before[0].clear();
  return before;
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
    const bool is_respelled =
        kind == Kind::decimal || kind >= Kind::timestamp_offset || !has_fixed_width(column.type.kind);
    if (dialect_.bcp && is_respelled) {
      text = &bcp::respell(*text, kind, /*marks_empty=*/true, place, scratch.respelled);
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
