#include "files/open_file.h"

#include <fmt/format.h>

#include "base/text.h"
#include "bytes/crc32.h"
#include "bytes/decompress.h"
#include "bytes/encoding.h"
#include "bytes/read_ahead.h"
#include "format/bcp/field_reader.h"
#include "format/delimited/delimited_file.h"
#include "format/file_name.h"
#include "format/jsonl/json_file.h"
#include "format/parquet/parquet_file.h"
#include "format/teradata/padded_text.h"
#include "format/teradata/record_file.h"
#include "store/inputs.h"
#include "table/raw_rows.h"

namespace tablehaul {
namespace {

// Fails at the end if the bytes were not those that the manifest describes.
class CheckedInput final : public Input {
 public:
  CheckedInput(std::unique_ptr<Input> input, uint32_t expected)
      : input_(std::move(input)), expected_(expected) {}

 private:
  size_t produce(std::span<char> into) override {
    const size_t count = input_->read_some(into);
    crc_ = crc32_of({into.data(), count}, crc_);
    if (count == 0 && crc_ != expected_)
      throw Error(Cause::value, "the part does not match the checksum in its manifest",
                  "Restore it, or export the table again.");
    return count;
  }

  std::unique_ptr<Input> input_;
  uint32_t expected_;
  uint32_t crc_ = 0;
};

// For a name that says nothing, or a pipe.
std::string format_of_content(Input& input) {
  const std::string_view start = trim(input.peek(64).substr(0, 64));
  const auto starts_object = [](std::string_view text) {
    return text.starts_with('{') && trim(text.substr(1)).starts_with('"');
  };
  return starts_object(start) || (start.starts_with('[') && starts_object(trim(start.substr(1)))) ? "jsonl"
                                                                                                  : "csv";
}

parquet::RandomAccess random_access(const InputFile& file, bool is_packed, Input& input,
                                    const std::stop_token& stop) {
  if (file.object && !is_packed) {
    return {.size = file.object->size,
            .is_remote = file.location.store->is_remote(),
            .read = [store = file.location.store, object = *file.object, stop](uint64_t offset,
                                                                               std::span<char> into) {
              if (!into.empty()) store->read(object, offset, into, stop);
            }};
  }
  // The footer comes last, so all of it has to be held; past the budget, that is on disk.
  auto whole = std::make_shared<Buffer>();
  while (input.read(*whole, kMiB) == kMiB) throw_if_stopped(stop);
  return {.size = whole->size(), .read = [whole](uint64_t offset, std::span<char> into) {
            whole->view().copy(into.data(), into.size(), offset);
          }};
}

// A byte order mark decides, unless it contradicts the user.
std::string choose_encoding(Input& input, const std::string& given, const std::string& format) {
  return take_byte_order_mark(input, given)
      .value_or(given.empty() && format == "bcp-wide" ? "utf-16le" : given);
}

bcp::FormatFile format_of(const std::string& format, const std::optional<Manifest>& manifest,
                          const InputOptions& options) {
  const Schema& schema = manifest ? manifest->schema : options.schema;
  if (!options.format_file &&
      (schema.empty() || (!manifest && std::ranges::contains(schema, "", &Field::source_type))))
    throw Error(Cause::usage, "a native file does not say what its columns are",
                "Give --format-file, or --schema with the table's types and NOT NULLs.");
  bcp::FormatFile layout =
      options.format_file ? *options.format_file : bcp::native_format(schema, format.ends_with("wide"));
  if (options.format_file && !schema.empty()) layout.declare(schema);
  layout.encoding = manifest ? manifest->dialect.encoding : options.dialect.encoding.value_or("");
  return layout;
}

TextFeed feed_of(std::unique_ptr<Input> input, const InputOptions& options) {
  // By default it takes 1 GiB of binary, as hex. A quote that never closes shows as a row past it.
  const size_t longest_row = std::min(options.budget.total / 2 * 9, RawRows::kMaxBytes);
  TextFeed feed(std::move(input), longest_row);
  feed.window = options.window;
  return feed;
}

void refuse_window(const OpenFile& open, const InputOptions& options) {
  if (!options.window.is_whole())
    throw Error(Cause::usage, "--first-row and --last-row do not work on " + open.format);
}

void open_records(OpenFile& open, const InputFile& file, const std::optional<Manifest>& manifest,
                  const InputOptions& options, const Note& note, const std::stop_token& stop) {
  const size_t downloads = options.budget.downloads();
  std::unique_ptr<Input> input = open_bytes(file, downloads, stop);
  if (file.crc) input = std::make_unique<CheckedInput>(std::move(input), *file.crc);
  if (!file.open && (!manifest || manifest->codec != Codec::none))
    input = decompress(std::move(input), open.codec);
  if (open.codec != "none" && file.object && options.budget.threads > 1) input = read_ahead(std::move(input));

  open.format = manifest ? manifest->dialect.format
                         : options.format.value_or(meaning_of_name(file.location.key).format.value_or(""));
  if (!manifest && !options.format && input->peek(5).starts_with("PAR1\x15")) open.format = "parquet";
  if (options.format_file || open.format.starts_with("bcp-native")) {
    open.encoding = kUtf8;
    open.records =
        bcp::open_fields(feed_of(std::move(input), options), format_of(open.format, manifest, options),
                         options.trusts_encoding || manifest);
    return;
  }
  if (open.format == "teradata" && !options.teradata.is_delimited()) {
    open.encoding = kUtf8;
    open.records = teradata::open_records(feed_of(std::move(input), options), options.schema_text,
                                          options.dialect.encoding.value_or(open.encoding), options.teradata,
                                          note, file.check_record_count);
    return;
  }
  if (open.format == "parquet") {
    refuse_window(open, options);
    open.records =
        open_parquet(random_access(file, open.codec != "none", *input, stop), options.columns, downloads);
    return;
  }

  DelimitedOptions delimited{.dialect = manifest ? manifest->dialect.as_options() : options.dialect,
                             .skip_lines = options.skip_lines,
                             .schema = manifest ? manifest->schema : options.schema,
                             .is_exact = manifest.has_value()};
  if (options.teradata.framing == teradata::Framing::padded) {
    input = teradata::unpad(std::move(input), options.teradata.allows_cut_rows, options.note);
    delimited.dialect.row_terminator = teradata::kPaddedRowEnd;
  }
  std::string given = delimited.dialect.encoding.value_or("");
  if (given == kNetezzaEncoding) given.clear();
  // In a dataset that we wrote without a mark, U+FEFF at the start is part of the first value.
  const bool may_have_mark = !manifest || asks_for_mark(given);
  delimited.encoding = may_have_mark ? choose_encoding(*input, given, open.format) : given;
  open.encoding = delimited.encoding.empty() ? kUtf8 : delimited.encoding;
  input = decode_to_utf8(std::move(input), open.encoding, options.trusts_encoding || manifest);
  if (delimited.encoding.empty()) refuse_unmarked_utf16(*input);

  if (open.format.empty()) open.format = format_of_content(*input);
  TextFeed feed = feed_of(std::move(input), options);
  if (open.format == "jsonl") {
    refuse_window(open, options);
    open.records = open_json(std::move(feed), options.record_root);
    return;
  }
  delimited.format = open.format;
  delimited.doubts_quotes = options.doubts_quotes;
  open.records = open_delimited(std::move(feed), delimited, note);
}

}  // namespace

std::unique_ptr<Input> open_bytes(const InputFile& file, size_t read_ahead, const std::stop_token& stop) {
  if (file.open) return file.open(stop);
  std::unique_ptr<Input> input = file.object
                                     ? open_object(file.location.store, *file.object, read_ahead, stop)
                                     : open_stream(file.location.key, stop);
  // Even no rows take some bytes to pack.
  if (input->peek(1).empty() &&
      (meaning_of_name(file.location.key).codec || to_lower(file.location.key).ends_with(".bz2"))) {
    throw Error(Cause::value, "the compressed file has no bytes, so it is cut short",
                "Check the export that wrote it.");
  }
  return input;
}

bool read_as_bare_export(InputOptions& options, const InputFile& file) {
  options.doubts_quotes =
      !options.dialect.quote && !options.format && !meaning_of_name(file.location.key).format;
  if (options.dialect.header || options.format || !options.schema.empty() ||
      meaning_of_name(file.location.key).format)
    return false;
  options.dialect.header = false;
  options.skip_lines = options.skip_lines.value_or(0);
  return true;
}

void refuse_unmarked_utf16(Input& input) {
  // Its ASCII has a NUL in every other byte, and would pass for UTF-8.
  const std::string_view start = input.peek(8).substr(0, 8);
  for (size_t first = 0; first < 2 && start.size() == 8; ++first) {
    if ((start[first] | start[first + 2] | start[first + 4] | start[first + 6]) != 0 ||
        start[1 - first] == start[3 - first])
      continue;
    throw Error(Cause::value, "line 1: every other byte is a NUL, so the text is not UTF-8",
                "Name the file's encoding with --in-encoding, such as utf-16le.");
  }
}

std::shared_ptr<OpenFile> open_file(const InputFile& file, const std::optional<Manifest>& manifest,
                                    const InputOptions& options, const Note& note,
                                    const std::stop_token& stop) {
  auto open = std::make_shared<OpenFile>();
  open->name = file.name();
  open->path_values = file.path_values;
  in_file(open->name, [&] {
    open_records(
        *open, file, manifest, options, [&](const std::string& text) { note(open->name + ": " + text); },
        stop);
  });
  if (!options.record_root.empty() && open->format != "jsonl")
    throw Error(Cause::usage,
                fmt::format("--record-root is for JSON, and {} is {}", open->name, open->format));
  return open;
}

}  // namespace tablehaul
