#include "format/bcp/field_formatter.h"

#include <fmt/format.h>
#include <simdutf.h>

#include "base/quantity.h"
#include "bytes/text_encoder.h"
#include "db/mssql/tds/bulk_encoder.h"
#include "format/bcp/host_types.h"
#include "format/bcp/spelling.h"
#include "table/column_text.h"
#include "table/transcode.h"
#include "table/value_text.h"

namespace tablehaul::bcp {
namespace {

std::vector<std::string> terminators_before(const FormatFile& format) {
  std::vector<std::string> before(1);
  for (const HostField& field : std::span(format.fields).first(format.fields.size() - 1))
    before.push_back(field.terminator);
  return before;
}

std::vector<size_t> columns_of(const FormatFile& format) {
  std::vector<size_t> columns;
  for (const HostField& field : format.fields) columns.push_back(std::max<size_t>(field.column, 1) - 1);
  return columns;
}

// A value's bytes, less so many of TDS's own at their start.
struct Payloads {
  const Column& nulls;
  const char* bytes;
  const size_t* offsets;
  size_t skipped = 0;

  std::string_view at(size_t row) const { return {bytes + offsets[row] + skipped, bytes + offsets[row + 1]}; }
};

class FieldFormatter final : public RowFormatter {
 public:
  FieldFormatter(FormatFile format, const Schema& schema, Losses& losses)
      : RowFormatter(schema, terminators_before(format), format.fields.back().terminator, losses,
                     columns_of(format)),
        format_(std::move(format)) {
    for (const HostField& field : format_.fields) {
      const Type& type = schema[std::max<size_t>(field.column, 1) - 1].type;
      stored_.push_back(
          stored_type_of(field, type.kind == Kind::decimal ? type : Type{.precision = kMaxDecimalDigits}));
      stored_.back().storage.collation.wire =
          std::string("\x09\x04\xD0\x00\x34", 5);  // for the text in a sql_variant, which is Unicode anyway
      encoders_.push_back(field.is_text() ? std::make_unique<TextEncoder>(format_.encoding_of(field))
                                          : nullptr);
    }
  }

 private:
  const Column& spell(const Column& column, const Field& source, const Place& place,
                      Scratch& scratch) override {
    const size_t index = next_++ % format_.fields.size();
    const HostField& field = format_.fields[index];
    if (field.column == 0)
      scratch.respelled.reset_to_repeat(
          field.prefix > 0 ? std::nullopt
                           : std::optional(std::string(field.is_fixed() ? field.length : 0, ' ')),
          column.rows);
    const Payloads values =
        field.column == 0 ? payloads_of(scratch.respelled)
        : field.is_text() ? payloads_of(encode_text(column, source, field, *encoders_[index], place, scratch))
                          : encode_native(column, stored_[index], place, scratch);
    frame(values, field, stored_[index].type, place, scratch.fields);
    return scratch.fields;
  }

  static Payloads payloads_of(const Column& column) {
    return {.nulls = column, .bytes = column.data.data(), .offsets = column.offsets.as<size_t>()};
  }

  static const Column& encode_text(const Column& column, const Field& source, const HostField& field,
                                   TextEncoder& encoder, const Place& place, Scratch& scratch) {
    const bool marks_empty = field.prefix == 0 && !field.is_fixed();
    const Column& text =
        bcp::respell(as_text(column, scratch.text), source.type.kind, marks_empty, place, scratch.respelled);
    if (encoder.traits().form == EncodingTraits::Form::utf8 ||
        (!field.is_wide() && simdutf::validate_ascii(text.data.data(), text.data.size())))
      return text;
    Column& out = &text == &scratch.text ? scratch.respelled : scratch.text;
    if (field.is_wide()) {
      encode_utf16(text, out);
      return out;
    }
    return tablehaul::respell(text, out, [&](std::string_view value, size_t row) {
      if (encoder.append(value, out.data).count > 0)
        place.lose(Loss::characters, row, "the text has a character that its field's code page lacks",
                   "Write it as Unicode, with -N or -w", "write ? instead");
    });
  }

  Payloads encode_native(const Column& column, const loading::ColumnType& stored, const Place& place,
                         Scratch& scratch) {
    const Type& type = stored.type;
    const bool is_alike =
        type.kind == Kind::variant ||
        (is_integer(type.kind) ? column.type.kind <= type.kind
                               : column.type.kind == type.kind &&
                                     (type.kind != Kind::decimal || column.type.scale == type.scale));
    if (!is_alike) {
      const Column& text = as_text(column, scratch.text);
      convert_text(text, {.type = type, .spelled = Spelled::as_we_write, .refuses_rounding = true},
                   scratch.respelled, *place.losses, [&](size_t row, Misfit misfit) {
                     place.refuse(
                         row, describe_misfit(text.bytes_at(row), stored.declaration, misfit),
                         "Give its field another type in the format file, or the column one with --type.");
                   });
    }
    const Column& typed = is_alike ? column : scratch.respelled;
    if (type.kind == Kind::binary) return payloads_of(typed);
    wire_.clear();
    loading::Faults faults(typed, stored.declaration, *place.losses);
    tds::encode_bulk_values(stored, typed, wire_, faults);
    if (!faults.list.empty())
      place.refuse(faults.list.front().row, faults.list.front().problem,
                   "Give its field another type in the format file.");
    return {.nulls = typed,
            .bytes = wire_.bytes.data(),
            .offsets = wire_.ends(),
            .skipped = type.kind == Kind::variant ? sizeof(uint32_t) : 1};
  }

  static void frame(const Payloads values, const HostField& field, const Type& type, const Place& place,
                    Column& out) {
    const size_t rows = out.rows = values.nulls.rows;
    const size_t prefix = field.prefix;
    const size_t head = field.size == 19 ? 2 : 0;  // a decimal's precision and scale
    const bool needs_look = field.size == 0 && prefix < 4 && field.column != 0;
    size_t* offsets = out.begin_offsets();
    char* const start =
        out.data.reset(values.offsets[rows] + rows * (prefix + head + (field.is_fixed() ? field.length : 0)));
    char* end = start;
    for (size_t row = 0; row < rows; offsets[++row] = static_cast<size_t>(end - start)) {
      if (values.nulls.null_count > 0 && values.nulls.is_null(row)) {
        store(end, UINT64_MAX);
        end = prefix > 0 ? end + prefix : write_null(field, row, place, end);
        continue;
      }
      const std::string_view value = values.at(row);
      if (needs_look && (prefix != 2 || value.size() >= UINT16_MAX)) check(value, field, row, place);
      store(end, uint64_t{value.size() + head});
      store(end + prefix, std::array{type.precision, type.scale});
      char* const first = end + prefix + head;
      end = copy_padded(first, value.data(), value.size());
      if (needs_look && field.is_fixed()) end = pad(field, first, end);
    }
    out.data.set_end(end);
  }

  static char* pad(const HostField& field, const char* first, char* end) {
    for (; end < first + field.length; ++end)
      *end = !field.is_text() || (field.is_wide() && (end - first) % 2 == 1) ? '\0' : ' ';
    return end;
  }

  // In a field without a prefix.
  static char* write_null(const HostField& field, size_t row, const Place& place, char* end) {
    if (field.size > 0)
      place.refuse(row, "the value is NULL, and its field has no prefix to say so",
                   "Give the field a prefix of 1 in the format file.");
    if (!field.is_fixed()) return end;
    place.lose(Loss::empty_vs_null, row, "the value is NULL, which a field of fixed width cannot say",
               "Give the field a prefix or a terminator", "write blanks");
    return pad(field, end, end);
  }

  static void check(std::string_view value, const HostField& field, size_t row, const Place& place) {
    const size_t most = field.prefix > 0   ? (size_t{1} << (8 * field.prefix)) - 2
                        : field.is_fixed() ? field.length
                                           : SIZE_MAX;
    if (value.size() > most)
      place.refuse(
          row,
          fmt::format("the value has {}, and its field holds {}", format_count(value.size(), "byte"), most),
          "Make the field longer in the format file.");
    if (field.prefix > 0 || field.is_fixed()) return;
    const std::string written = std::string(value) + field.terminator;
    size_t found = written.find(field.terminator);
    while (field.is_wide() && found % 2 != 0) found = written.find(field.terminator, found + 1);
    const bool ends_in_cr = field.terminator.starts_with('\n') &&
                            value.ends_with(std::string_view("\r\0", field.is_wide() ? 2 : 1));
    if (found < value.size() || ends_in_cr || value.empty())
      place.refuse(row,
                   value.empty() ? "the value is empty, and would read back as NULL"
                                 : "the value holds its field's terminator, or ends in its first bytes",
                   "Choose another terminator, or give the field a prefix.");
  }

  FormatFile format_;
  std::vector<loading::ColumnType> stored_;
  std::vector<std::unique_ptr<TextEncoder>> encoders_;
  loading::Wire wire_;
  size_t next_ = 0;  // `spell` is called for each field in turn
};

}  // namespace

std::unique_ptr<RowFormatter> make_field_formatter(FormatFile format, const Schema& schema, Losses& losses) {
  format.declare(schema);
  return std::make_unique<FieldFormatter>(std::move(format), schema, losses);
}

}  // namespace tablehaul::bcp
