#include "cli/endpoints/file_output.h"

#include <fmt/format.h>

#include "bytes/encoding_names.h"
#include "bytes/text_decoder.h"
#include "cli/endpoints/stores.h"
#include "cli/endpoints/warehouses.h"
#include "dataset/dataset_destination.h"
#include "dataset/file_destination.h"
#include "format/file_name.h"

namespace tablehaul {
namespace {

constexpr uint64_t kDefaultPartSize = 1'000'000'000;  // the most that Redshift recommends

}  // namespace

OutputOptions output_options(const Location& location, const Options& options) {
  const NameMeaning named = meaning_of_name(location.key);
  if (!named.foreign_extension.empty()) {
    throw Error(Cause::usage, fmt::format("tablehaul cannot write {} files", named.foreign_extension),
                "Name the file .csv, .tsv, .jsonl or .parquet. Text may end in .gz or .zst.");
  }
  const std::string format = options.out_format_file
                                 ? "bcp-native"
                                 : options.out_format.value_or(named.format.value_or(
                                       options.target == warehouse::Target::redshift ? "escaped" : "csv"));
  if (format == "sct" || format == "teradata") throw Error(Cause::usage, format + " can only be read");
  if (options.out_format_file && (location.is_folder() || options.target || options.out_format))
    throw Error(Cause::usage,
                "a format file describes a single file, so it goes with no dataset, --for or --out-format");
  const bool is_parquet = format == "parquet";
  const Codec usual = location.is_folder() ? Codec::gzip : Codec::none;
  const Codec codec = options.codec.value_or(is_parquet ? Codec::snappy : named.codec.value_or(usual));
  if (named.codec && (codec != named.codec || is_parquet)) {
    throw Error(Cause::usage, fmt::format("{} with {} compression contradicts the name {}", format,
                                          name_of(codec), location.url()));
  }
  if (codec == Codec::snappy && !is_parquet)
    throw Error(Cause::usage, "snappy is only for Parquet", "Use gzip or zstd for text.");
  DialectOptions dialect = options.out_dialect;
  if (options.target && (format == "csv" || format == "tsv")) {
    if (format == "tsv") dialect.delimiter = dialect.delimiter.value_or("\t");
    dialect = with_defaults_of(*options.target, dialect);
  }
  OutputOptions output{.mode = options.mode,
                       .dialect = Dialect::of(format, dialect),
                       .compression = Compression::of(codec, options.level),
                       .split_rows = options.split_rows,
                       .split_size = options.split_size,
                       .parquet_nanoseconds = options.parquet_nanoseconds,
                       .budget = options.budget};
  if (!output.dialect.is_delimited() &&
      output.dialect !=
          Dialect::of(format, {.encoding = is_parquet ? std::nullopt : options.out_dialect.encoding})) {
    throw Error(Cause::usage, fmt::format("{} has no such dialect setting", format),
                "Leave the --out-… option out.");
  }
  if (output.dialect.is_native() && !EncodingTraits::of(without_mark(output.dialect.encoding)).extends_ascii)
    throw Error(Cause::usage, "a native file's char fields cannot be in " + output.dialect.encoding,
                "Write bcp-native-wide.");
  if (options.out_format_file) {
    bcp::FormatFile layout = *options.out_format_file;
    layout.encoding = options.out_dialect.encoding.value_or("");
    output.dialect.format_file = std::make_shared<const bcp::FormatFile>(std::move(layout));
  }
  output.budget.makes_row_groups = is_parquet;
  if (options.target) {
    check_dialect(*options.target, output.dialect, codec);
    if (!location.is_folder() && !is_parquet && !is_pipe(location))
      check_path(*options.target, location.key.substr(folder_of(location.key).size()), codec);
    output.audience = audience_for(options, placement_for(options, location, "", /*is_dataset=*/true));
  } else if (location.is_folder() && !output.split_rows && !output.split_size) {
    output.split_size = kDefaultPartSize;
  }
  return output;
}

std::unique_ptr<Destination> make_destination(const Location& location, const OutputOptions& output) {
  return location.is_folder() ? make_dataset_destination(location, output)
                              : make_file_destination(location, output);
}

}  // namespace tablehaul
