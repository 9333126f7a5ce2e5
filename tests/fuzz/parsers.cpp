#include "parsers.h"

#include <simdutf.h>

#include "format/delimited/delimited_file.h"
#include "format/jsonl/json_file.h"
#include "format/parquet/parquet_file.h"
#include "format/parquet/parquet_output.h"
#include "format/text_output.h"
#include "table/column_text.h"

namespace tablehaul::fuzz {
namespace {

using Values = std::vector<std::optional<std::string>>;

// A few bytes of Parquet may rightly stand for billions of values.
constexpr size_t kMostValues = 20'000;

void add_values(const Batch& batch, Values& values) {
  const size_t first = values.size();
  values.resize(first + batch.rows * batch.columns.size());
  Column scratch;
  for (size_t index = 0; index < batch.columns.size(); ++index) {
    const Column& text = as_text(batch.columns[index], scratch);
    for (size_t row = 0; row < batch.rows; ++row) {
      if (text.is_null(row)) continue;
      const std::string_view value = text.bytes_at(row);
      require(simdutf::validate_utf8(value.data(), value.size()), "a reader gives only UTF-8");
      values[first + row * batch.columns.size() + index] = value;
    }
  }
}

std::unique_ptr<RecordFile> reopen(const std::string& file, const Dialect& dialect, const Schema& schema) {
  if (dialect.format == "parquet") {
    const auto read = [&file](uint64_t offset, std::span<char> into) {
      file.copy(into.data(), into.size(), offset);
    };
    return open_parquet({.size = file.size(), .read = read}, {}, kMiB);
  }
  TextFeed feed(std::make_unique<BytesInput>(file), kGiB);
  if (dialect.format == "jsonl") return open_json(std::move(feed));
  return open_delimited(
      std::move(feed),
      {.format = dialect.format, .dialect = dialect.as_options(), .schema = schema, .is_exact = true},
      [](auto&) {});
}

Values read_back(const std::string& file, const Dialect& dialect, const Schema& schema) try {
  const std::unique_ptr<RecordFile> written = reopen(file, dialect, schema);
  Values values;
  Losses none;
  Batch batch;
  std::vector<RowProblem> problems;
  for (const std::unique_ptr<Records> records = written->make_records(none); records->read(4 * kKiB);) {
    while (records->decode(batch, problems)) {
      if (!problems.empty()) throw Error(Cause::value, problems.front().reason);
      add_values(batch, values);
    }
  }
  return values;
} catch (const Error& refusal) {
  throw std::logic_error("our own " + dialect.format + " is refused: " + refusal.what());
}

}  // namespace

void copy_and_compare(Reader& reader, size_t chunk_size, unsigned choice) {
  constexpr std::array kFormats{"csv", "escaped", "jsonl", "parquet"};
  const Dialect dialect = Dialect::of(kFormats.at(choice % kFormats.size()));
  const Schema& schema = reader.schema();
  // A header with a NUL is refused on purpose, as a sign of the wrong encoding.
  if (schema.empty() ||
      std::ranges::any_of(schema, [](const Field& field) { return field.name.contains('\0'); }))
    return;
  Losses none;
  const auto format = dialect.format == "parquet" ? make_parquet_output(schema, {}, false, none)
                                                  : make_text_output(schema, dialect, {}, none);
  const auto blocks = format->make_blocks();
  Values values;
  Batch batch;
  for (const auto chunk = reader.make_chunk(none); values.size() < kMostValues && chunk->read(chunk_size);) {
    while (values.size() < kMostValues && chunk->decode(batch)) {
      if (batch.rows == 0) continue;
      add_values(batch, values);
      blocks->add(batch);
    }
    chunk->rejected.clear();
  }
  if (values.empty()) return;

  std::string file;
  const auto stream = format->make_stream({}, [&](std::string_view bytes) { file += bytes; });
  Block block;
  blocks->encode(0, blocks->rows(), block);
  stream->begin();
  if (format->header() != nullptr) stream->add(*format->header());
  stream->add(block);
  stream->end();
  const Values again = read_back(file, dialect, schema);
  // JSON and Parquet spell some types in their own way.
  const bool spells_alike = dialect.is_delimited() || std::ranges::all_of(schema, [](const Field& field) {
                              return field.type.kind == Kind::string;
                            });
  require(spells_alike ? again == values : again.size() == values.size(), "values read back the same");
}

const std::vector<Parser>& parsers() {
  static const std::vector<Parser> all = [] {
    std::vector<Parser> list;
    for (const auto& group : {tds_parsers(), file_parsers(), text_parsers()})
      list.insert(list.end(), group.begin(), group.end());
    return list;
  }();
  return all;
}

}  // namespace tablehaul::fuzz
