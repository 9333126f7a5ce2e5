#include "cli/verbs/format_file_maker.h"

#include <fmt/format.h>

#include "bytes/encoding_names.h"
#include "bytes/text_decoder.h"
#include "cli/console/report.h"
#include "cli/endpoints/databases.h"
#include "cli/endpoints/stores.h"
#include "files/open_file.h"

namespace tablehaul {
namespace {

// How the first rows end. A format file cannot say that quotes enclose values, so there must be none.
std::string row_terminator_of(const OpenFile& file, const Dialect& dialect) {
  Losses none;
  Batch batch;
  std::vector<RowProblem> problems;
  std::string terminator = dialect.row_terminator;
  for (const std::unique_ptr<Records> sample = file.records->make_sample(none); sample->read(kMiB);) {
    while (sample->decode(batch, problems)) {
      for (size_t row = 0; row < batch.rows; ++row) {
        const RowOrigin origin = sample->origin(row);
        if (terminator == "\n" && origin.bytes.ends_with("\r\n")) terminator = "\r\n";
        if (!(dialect.quote &&
              (dialect.delimiter + std::string(origin.bytes)).contains(dialect.delimiter + *dialect.quote)) &&
            !(dialect.escape && origin.bytes.contains(*dialect.escape)))
          continue;
        throw Error(
            Cause::value,
            fmt::format("{}, line {}: a value is quoted or escaped, which no format file can describe",
                        file.name, origin.number),
            "Load it with tablehaul copy, which needs none.");
      }
    }
  }
  return terminator;
}

bcp::FormatFile format_of_file(const Options& options, const Schema& schema, const std::stop_token& stop) {
  const InputOptions& input = options.input;
  if (input.format_file) return *input.format_file;
  if (input.format.value_or("").contains("native"))
    return bcp::native_format(input.schema, input.format == "bcp-native-wide");
  const Location location = locate_to_read(options.endpoints[0], options);
  const std::optional<ObjectInfo> object =
      location.is_folder() || is_pipe(location) ? std::nullopt : location.store->stat(location.key, stop);
  const std::shared_ptr<OpenFile> file = object ? open_file(
                                                      {.location = location, .object = object}, std::nullopt,
                                                      input, [](const std::string&) {}, stop)
                                                : nullptr;
  const Dialect* dialect = file ? file->records->dialect() : nullptr;
  if (dialect == nullptr || !options.selection.columns.empty())
    throw Error(Cause::usage,
                "a format file describes one whole file of delimited text, fixed widths or native fields");
  const bool is_wide = without_mark(file->encoding) == "utf-16le";
  bcp::FormatFile format = bcp::text_format(schema, dialect->widths.empty() ? dialect->delimiter : "",
                                            row_terminator_of(*file, *dialect), is_wide);
  for (size_t index = 0; index < dialect->widths.size(); ++index)
    format.fields[index].length = dialect->widths[index] * (is_wide ? 2 : 1);
  // A type that was inferred from the first rows need not hold the rest.
  for (bcp::HostField& field : format.fields) {
    if (schema[field.column - 1].basis != Basis::declared) field.declared.reset();
  }
  if (dialect->header) print_note("The file has a header, so give bcp -F 2, or copy --first-row 2.");
  if (!is_wide && file->encoding != kUtf8)
    print_note(fmt::format("A format file does not name {0}, so give bcp -C {0}, or copy --in-encoding {0}.",
                           file->encoding));
  return format;
}

}  // namespace

void make_format_file(const Options& options, const Schema& schema, const std::stop_token& stop) {
  const bcp::FormatFile format = is_database(options.endpoints[0])
                                     ? bcp::native_format(schema, /*is_wide=*/false)
                                     : format_of_file(options, schema, stop);
  const Location file = locate(options.format_file_to_write, options);
  if (file.store->stat(file.key, stop))
    throw Error(Cause::conflict, file.url() + " already exists", "Remove it, or choose another name.");
  file.store->write_whole(file.key, write_format_file(format, to_lower(file.key).ends_with(".xml")),
                          Precondition::absent(), stop);
}

}  // namespace tablehaul
