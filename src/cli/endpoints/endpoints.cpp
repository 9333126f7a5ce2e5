#include "cli/endpoints/endpoints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/text.h"
#include "base/url.h"
#include "bytes/encoding_names.h"
#include "bytes/text_decoder.h"
#include "cli/endpoints/warehouses.h"
#include "dataset/dataset_destination.h"
#include "dataset/file_destination.h"
#include "files/file_source.h"
#include "format/file_name.h"
#include "store/azure/azure_store.h"
#include "store/local_store.h"
#include "store/stream_store.h"
#include "warehouse/sct/dialect.h"

namespace tablehaul {
namespace {

constexpr uint64_t kDefaultPartSize = 1'000'000'000;  // the most that Redshift recommends

struct BucketAndKey {
  std::string bucket;
  std::string key;
};

// Clients and stores disagree on whether these collapse, so the files could land elsewhere.
void check_key(const std::string& url, const std::string& key) {
  const std::string names = "/" + key;
  if (names.contains("//") || (names + "/").contains("/./") || (names + "/").contains("/../")) {
    throw Error(Cause::usage, fmt::format("{} has an empty, . or .. name in its key", url),
                "Check for an unset variable.");
  }
}

BucketAndKey split_s3_url(const std::string& url) {
  const std::string path = url.substr(std::string_view("s3://").size());
  const size_t slash = path.find('/');
  BucketAndKey split{.bucket = path.substr(0, slash),
                     .key = slash == std::string::npos ? "" : path.substr(slash + 1)};
  if (split.bucket.empty() || split.bucket.find_first_of(":@") != std::string::npos) {
    throw Error(Cause::usage, "an S3 URL is s3://bucket/key",
                "Credentials come from the AWS variables or profile.");
  }
  check_key(url, split.key);
  return split;
}

// A job's tables share a store while any of them holds it, and so its connections and its memory for uploads.
std::shared_ptr<Store> shared_store(const std::string& identity, const Options& options,
                                    const std::function<std::shared_ptr<Store>()>& make) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Store>> stores;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Store>& known = stores[fmt::format("{} {} {}", identity, options.s3.patience.silence.count(),
                                                   options.budget.uploads())];
  std::shared_ptr<Store> store = known.lock();
  if (!store) known = store = make();
  return store;
}

S3Options s3_options(const Options& options) {
  S3Options s3 = options.s3;
  if (!s3.kms_key_id.empty() && s3.encryption.empty()) s3.encryption = "aws:kms";
  if (!s3.kms_key_id.empty() && s3.encryption == "AES256")
    throw Error(Cause::usage, "a KMS key needs --s3-sse aws:kms");
  return s3;
}

FileList list_sct_table(Location folder, const Options& options, const sct::MergeContext& context,
                        InputOptions& input, const std::stop_token& stop) {
  if (!folder.is_folder()) folder.key += '/';
  sct::MergeOptions merge = options.merge;
  if (!options.selection.table.empty())
    merge.tables = {fmt::to_string(fmt::join(options.selection.table, "."))};
  if (input.format) merge.dialect.emplace();
  const std::vector<sct::Table> tables = sct::merge_exports({{.folder = folder}}, merge, context, stop);
  if (tables.size() > 1) {
    throw Error(
        Cause::usage,
        fmt::format("{} holds {}, such as {} and {}", folder.url(), format_count(tables.size(), "table"),
                    tables[0].copy.table.shown(), tables[1].copy.table.shown()),
        "Choose one with --table.");
  }
  sct::read_as(tables.front().copy, input);
  FileList list{.description = folder.url()};
  for (const auto& [url, file] : tables.front().files)
    list.files.push_back({.location = {file.store, file.object.key}, .object = file.object});
  return list;
}

std::unique_ptr<Source> make_files_source(const std::string& endpoint, const Options& options,
                                          const SourceContext& context, const std::stop_token& stop) {
  const Location location = locate_to_read(endpoint, options);
  const Selection& selection = options.selection;
  const auto refuse_selection = [] {
    throw Error(Cause::usage,
                "--table, --query, --where and --isolation are for databases, and the source is not one",
                "A database is mssql://…, a JDBC or ADO.NET connection string, postgres://… or sqlite:PATH.");
  };
  if (!selection.query.empty() || !selection.where.empty() || selection.isolation) refuse_selection();
  const Locator locate_listed = make_locator(options);
  const InputFile pipe{.location = location};
  FileList files = is_pipe(location) ? FileList{.description = pipe.name(), .files = {pipe}}
                                     : list_files(location, locate_listed, context.note, stop);
  if (files.manifest && has_input_options(options.input)) {
    throw Error(Cause::usage, "a dataset's manifest says how it is written",
                "Leave the --in-… options out, or name its parts with a glob.");
  }
  InputOptions input = options.input;
  input.columns = selection.columns;
  input.infers_types = context.infers_types;
  input.budget = options.budget;
  input.note = context.note;
  input.teradata.allows_cut_rows = std::ranges::contains(options.allowed_losses, Loss::truncate);
  if (input.teradata.is_given() && input.format.value_or("teradata") != "teradata")
    throw Error(Cause::usage,
                "--in-framing, --in-indicators and --in-date-form are for --in-format teradata");
  if (input.teradata.is_given()) input.format = "teradata";
  if (input.format_file) input.format = "bcp";
  if (files.is_sct_export) {
    files = list_sct_table(location, options,
                           {.locate = locate_listed, .note = context.note, .finds_moved_files = true}, input,
                           stop);
  } else if (!selection.table.empty()) {
    refuse_selection();
  } else if (const auto given = options.given.find(Goes::from_sct); given != options.given.end()) {
    throw Error(Cause::usage, given->second + " is for a folder that holds an export of AWS SCT's");
  } else if (!files.manifest && sct::is_chunk(files.files.front().location.key)) {
    sct::read_as_beside(files.files.front().location, input, stop);
  }
  return make_file_source(std::move(files), std::move(input), *context.rejects);
}

}  // namespace

std::unique_ptr<Source> make_source(const std::string& endpoint, const Options& options,
                                    const SourceContext& context, const std::stop_token& stop) {
  if (!is_database(endpoint)) return make_files_source(endpoint, options, context, stop);
  if (has_input_options(options.input) || !options.input.record_root.empty() ||
      (!is_teradata(endpoint) && (!options.input.schema.empty() || !options.input.types.empty()))) {
    throw Error(Cause::usage, "--schema, --type, --record-root and the --in-… options are for files",
                "To change a database column's type, CAST it in a --query.");
  }
  return make_database_source(endpoint, options, context, stop);
}

Locator make_locator(const Options& options) {
  // A manifest may name many keys of one bucket.
  return [&options, buckets = std::map<std::string, std::shared_ptr<Store>>()](
             const std::string& url) mutable -> Location {
    if (scheme_of(url) != "s3") return locate_to_read(url, options);
    BucketAndKey split = split_s3_url(url);
    std::shared_ptr<Store>& store = buckets[split.bucket];
    if (!store) store = locate_to_read(url, options).store;
    return {.store = store, .key = std::move(split.key)};
  };
}

bool has_input_options(const InputOptions& input) {
  const DialectOptions& dialect = input.dialect;
  return input.format || input.format_file || input.teradata.is_given() || input.skip_lines ||
         dialect.delimiter || dialect.row_terminator || dialect.quote || dialect.escape || dialect.null ||
         dialect.header || dialect.encoding || !dialect.widths.empty();
}

Location locate_to_read(const std::string& endpoint, Options options) {
  // Encryption is for what we write.
  options.s3.encryption = options.s3.kms_key_id = "";
  return locate(endpoint, options);
}

bool is_pipe(const Location& source) {
  return !source.store->is_remote() && (is_stream(source.key) || source.key == "/dev/stdin");
}

Location locate(const std::string& endpoint, const Options& options) {
  if (scheme_of(endpoint) == "s3") {
    BucketAndKey split = split_s3_url(endpoint);
    const S3Options s3 = s3_options(options);
    return {
        .store = shared_store(
            fmt::format("{}", std::array{split.bucket, s3.endpoint, s3.region, s3.encryption, s3.kms_key_id}),
            options, [&] { return make_s3_store(split.bucket, s3, options.budget.uploads()); }),
        .key = std::move(split.key)};
  }
  if (!options.s3.encryption.empty() || !options.s3.kms_key_id.empty()) {
    throw Error(Cause::usage, "server-side encryption is asked for, but the destination is not in S3");
  }
  if (const std::optional<AzureAddress> address = parse_azure_url(endpoint)) {
    check_key(address->prefix + address->key, address->key);
    return {.store = shared_store(
                address->prefix + endpoint.substr(std::min(endpoint.find('?'), endpoint.size())), options,
                [&] { return make_azure_store(*address, options.s3.patience, options.budget.uploads()); }),
            .key = address->key};
  }
  // A mistyped connection string must not become the name of a file.
  if (endpoint.empty() || scheme_of(endpoint) || is_database(endpoint) ||
      (endpoint.contains(';') && mask_secrets(endpoint) != endpoint) || endpoint.starts_with("s3:") ||
      endpoint.starts_with("az:") || endpoint.starts_with('@')) {
    throw Error(Cause::usage, "an endpoint is not of a kind that tablehaul can use there",
                "Files are a path, s3://bucket/key, az://container/key or -. A database is mssql://…, "
                "postgres://… or "
                "sqlite:PATH.");
  }
  if (is_stream(endpoint)) return {.store = make_stream_store(), .key = endpoint};
  std::error_code ignored;
  const bool lacks_slash = !endpoint.ends_with('/') && std::filesystem::is_directory(endpoint, ignored);
  return {.store = make_local_store(), .key = lacks_slash ? endpoint + "/" : endpoint};
}

void probe_store(const std::string& endpoint, const Options& options, const StepReport& report,
                 const std::stop_token& stop) {
  if (const std::optional<AzureAddress> address = parse_azure_url(endpoint))
    probe_azure(*address, options.s3.patience, report, stop);
  if (scheme_of(endpoint) != "s3") return;
  const BucketAndKey split = split_s3_url(endpoint);
  probe_s3(split.bucket, split.key, s3_options(options), report, stop);
}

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
