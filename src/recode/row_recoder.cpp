#include "recode/row_recoder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fmt/std.h>

#include "files/file_source.h"
#include "files/open_file.h"
#include "format/file_name.h"
#include "job/copy.h"
#include "warehouse/audience.h"

namespace tablehaul::recode {
namespace {

std::string described(const DialectOptions& dialect) {
  return fmt::format("{} {} {} {}",
                     std::array{dialect.delimiter, dialect.row_terminator, dialect.quote, dialect.escape,
                                dialect.null, dialect.encoding},
                     dialect.header, dialect.is_terminator_exact, dialect.widths);
}

std::string described(const Schema& schema) {
  std::string text;
  for (const Field& field : schema)
    text += fmt::format("{:?} {} {} {},", field.name, name_of(field.type), field.source_type, field.nullable);
  return text;
}

class RowRecoder final : public Recoder {
 public:
  explicit RowRecoder(RowRecoding recoding)
      : recoding_(std::move(recoding)),
        audience_(warehouse::make_audience(recoding_.target, {.table = "table"})) {}

  std::string settings(const Item& item) const override {
    const InputOptions input = input_for(item);
    return fmt::format("for {}, from {} {} {} {} {}, to {}, of {} {}", name_of(recoding_.target),
                       input.format, described(input.dialect), input.skip_lines,
                       int{input.spelling.decimal_mark}, static_cast<int>(input.spelling.date_order),
                       described(recoding_.output), described(input.schema), described(input.types));
  }

  HeldFile convert(const Item& item, const Turn& turn) const override {
    InputOptions input = input_for(item);
    input.budget = turn.budget;
    const OutputOptions output = output_for(item, input, turn);
    Rejects none;
    const std::unique_ptr<Source> source =
        make_file_source({.description = item.source.name(), .files = {item.source}}, input, none);
    HeldFile file;
    run_copy(
        {.source = *source,
         .make_destination =
             [&] { return make_held_file_destination(item.destination, output, turn.precondition, file); },
         .rejects = none,
         .rules = input.rules,
         .replaces = false,
         .budget = turn.budget},
        turn.tally, turn.stop);
    turn.bytes_read += item.source.object ? item.source.object->size : 0;
    return file;
  }

 private:
  InputOptions input_for(const Item& item) const {
    InputOptions input = recoding_.input;
    input.schema = recoding_.schema_of(item);
    read_as_bare_export(input, item.source);
    return input;
  }

  OutputOptions output_for(const Item& item, const InputOptions& input, const Turn& turn) const {
    DialectOptions given = recoding_.output;
    std::string_view codec = "none";
    // A pipe can be opened only once.
    if (item.source.object) {
      const std::shared_ptr<OpenFile> file =
          open_file(item.source, std::nullopt, input, [](const std::string&) {}, turn.stop);
      const Dialect* found = file->records->dialect();
      if (found == nullptr)
        throw Error(Cause::value, fmt::format("{} is {}, not delimited text", file->name, file->format),
                    "Convert it with tablehaul copy --for.");
      codec = file->codec;
      if (!given.delimiter && found->widths.empty()) given.delimiter = found->delimiter;
      given.header = given.header.value_or(found->header);
    }
    OutputOptions output{
        .dialect = Dialect::of("csv", with_defaults_of(recoding_.target, given)),
        .compression =
            in_file(item.source.name(), [&] { return compression_for(item, codec, recoding_.level); }),
        .budget = turn.budget,
        .audience = audience_};
    check_dialect(recoding_.target, output.dialect, output.compression.codec);
    if (item.path != "-") check_path(recoding_.target, item.path, output.compression.codec);
    return output;
  }

  RowRecoding recoding_;
  std::shared_ptr<const Audience> audience_;
};

}  // namespace

std::unique_ptr<Recoder> make_row_recoder(RowRecoding recoding) {
  return std::make_unique<RowRecoder>(std::move(recoding));
}

}  // namespace tablehaul::recode
