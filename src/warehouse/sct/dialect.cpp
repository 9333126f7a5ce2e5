#include "warehouse/sct/dialect.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "bytes/decompress.h"
#include "store/inputs.h"

namespace tablehaul::sct {
namespace {

using redshift::CopyOptions;
using redshift::CopyStatement;

std::string extension_of(const std::string& url) { return std::filesystem::path(to_lower(url)).extension(); }

// The option that the name calls for, if any.
std::string_view keyword_for(const std::string& url) {
  static const std::map<std::string, std::string_view> kKeywords{
      {".gz", "GZIP"},   {".gzip", "GZIP"}, {".bz2", "BZIP2"},       {".zst", "ZSTD"},
      {".zstd", "ZSTD"}, {".lzo", "LZOP"},  {".parquet", "PARQUET"}, {".orc", "ORC"}};
  const auto found = kKeywords.find(extension_of(url));
  return found == kKeywords.end() ? "" : found->second;
}

std::string keyword_for_all(const Table& table, const std::stop_token& stop) {
  const auto& [first_url, first] = *table.files.begin();
  const auto is_text = [](const std::string& url) {
    return std::string_view("|.csv|.tsv|.txt|.tbl|.dat|.psv|").contains("|" + extension_of(url) + "|");
  };
  for (const auto& [url, file] : table.files) {
    if (keyword_for(url) == keyword_for(first_url) && is_text(url) == is_text(first_url)) continue;
    throw Error(Cause::conflict,
                fmt::format("{} and {} are not named alike, and one COPY reads only one kind of file",
                            first_url, url),
                "Leave some out with --exclude.");
  }
  if (!keyword_for(first_url).empty()) return std::string(keyword_for(first_url));
  std::string start(std::min<uint64_t>(first.object.size, 16), '\0');
  if (!start.empty()) first.store->read(first.object, 0, start, stop);
  std::string_view codec = "none";
  decompress(std::make_unique<BytesInput>(start), codec);
  return start.starts_with("PAR1") ? "PARQUET" : codec == "none" ? "" : fold_case(codec, /*to_upper=*/true);
}

}  // namespace

void choose_dialect(Table& table, bool has_script, const std::optional<CopyOptions>& given, const Note& note,
                    const std::stop_token& stop) {
  CopyOptions& options = table.copy.options;
  const std::string keyword = keyword_for_all(table, stop);
  const bool is_columnar = keyword == "PARQUET" || keyword == "ORC";
  if (given || !has_script)
    options = given.value_or(is_columnar ? CopyOptions() : CopyOptions::usual_for_sct());
  if (!given || options.keywords(CopyOptions::Role::compression).empty()) {
    options.remove(CopyOptions::Role::compression);
    if (!keyword.empty() && (is_columnar || !options.is_columnar())) options.set(keyword);
  }
  if (!given && !has_script && !is_columnar)
    note(fmt::format(
        "{} has no copy.sql, so its files are taken to have a header, pipes, quotes and backslash escapes",
        table.copy.table.shown()));
}

void read_as(const CopyStatement& copy, InputOptions& input) {
  const CopyOptions& options = copy.options;
  if (input.format || options.is_columnar()) return;
  for (const char* keyword : {"JSON", "AVRO", "FIXEDWIDTH"}) {
    if (options.has(keyword))
      throw Error(Cause::usage, fmt::format("the export's COPY has {}", keyword),
                  "Say how to read its files, with --in-format.");
  }
  const bool is_csv = options.has("CSV");
  const uint64_t header_lines = parse_unsigned(options.value("IGNOREHEADER").value_or("0")).value_or(0);
  const auto unless_given = [](auto& setting, const auto& value) { setting = setting.value_or(value); };
  DialectOptions& dialect = input.dialect;
  input.format = is_csv ? "csv" : "sct";
  unless_given(dialect.delimiter, options.value("DELIMITER").value_or(is_csv ? "," : "|"));
  unless_given(dialect.quote,
               is_csv || options.has("REMOVEQUOTES") ? options.value("QUOTE").value_or("\"") : "");
  unless_given(dialect.escape, options.has("ESCAPE") ? "\\" : "");
  unless_given(dialect.null, options.value("NULL").value_or("\\N"));
  unless_given(dialect.header, header_lines > 0);
  unless_given(input.skip_lines, std::max<uint64_t>(header_lines, 1) - 1);
  if (const std::string encoding = options.value("ENCODING").value_or("UTF8"); encoding != "UTF8")
    unless_given(dialect.encoding, "utf-" + to_lower(encoding.substr(3)));
  if (header_lines > 0 || !input.schema.empty()) return;
  for (const std::string& name : copy.columns) input.schema.push_back({.name = name});
}

void read_as_beside(const Location& chunk, InputOptions& input, const std::stop_token& stop) {
  if (input.format) return;
  const std::optional<ObjectInfo> script = chunk.store->stat(folder_of(chunk.key) + "copy.sql", stop);
  read_as(script
              ? CopyStatement::parse(chunk.store->read_whole(*script, stop), chunk.store->url_of(script->key))
              : CopyStatement{.options = CopyOptions::usual_for_sct()},
          input);
  input.note("read as an export of AWS SCT's; --in-format says otherwise");
}

}  // namespace tablehaul::sct
