#include "cli/endpoints/prefix_list.h"

#include <fmt/format.h>

#include "base/url.h"
#include "cli/endpoints/stores.h"
#include "files/open_file.h"
#include "job/table_name.h"

namespace tablehaul {
namespace {

redshift::TableName table_name(const std::vector<std::string>& parts) {
  const std::optional<loading::TableName> name = table_named(parts);
  if (!name) throw Error(Cause::usage, "a table is TABLE or SCHEMA.TABLE");
  return {.schema = name->schema, .table = name->table};
}

Location folder_at(const std::string& url, const Locator& locate) {
  if (scheme_of(url) != "s3")
    throw Error(Cause::usage,
                fmt::format("Redshift loads from S3, and '{}' is not there", excerpt(mask_secrets(url), 100)),
                "Write a prefix as s3://bucket/folder/.");
  return locate(url.ends_with('/') ? url : url + "/");
}

// Its header is optional, and its two columns may be in either order.
void add_listed(const InputFile& file, const Locator& locate, std::vector<sct::Prefix>& prefixes,
                const std::stop_token& stop) {
  const std::shared_ptr<OpenFile> open = open_file(
      file, std::nullopt, {.format = "csv", .dialect = {.header = false}}, [](const std::string&) {}, stop);
  const size_t before = prefixes.size();
  Losses none;
  const std::unique_ptr<Records> records = open->records->make_records(none);
  Batch batch;
  std::vector<RowProblem> problems;
  for (bool may_be_header = true; records->read(kMiB);) {
    while (records->decode(batch, problems)) {
      if (!problems.empty())
        throw Error(Cause::value, fmt::format("line {}: {}", records->origin(problems.front().row).number,
                                              problems.front().reason));
      for (size_t row = 0; row < batch.rows; ++row) {
        std::vector<std::string> cells;
        for (const Column& column : batch.columns) {
          if (!trim(column.bytes_at(row)).empty()) cells.emplace_back(trim(column.bytes_at(row)));
        }
        if (cells.empty() ||
            (std::exchange(may_be_header, false) &&
             std::ranges::none_of(cells, [](const std::string& cell) { return cell.contains('/'); })))
          continue;
        if (cells.size() != 2)
          throw Error(
              Cause::value,
              fmt::format("line {}: the row is not a table and a prefix", records->origin(row).number),
              "Write it as orders,s3://bucket/folder/.");
        if (scheme_of(cells[0])) std::swap(cells[0], cells[1]);
        prefixes.push_back(
            {.folder = folder_at(cells[1], locate), .table = table_name(split_names(cells[0], '.'))});
      }
    }
  }
  if (prefixes.size() == before) throw Error(Cause::value, "it lists no table");
}

}  // namespace

std::vector<sct::Prefix> find_prefixes(const Options& options, const Locator& locate,
                                       const std::stop_token& stop) {
  std::vector<sct::Prefix> prefixes;
  for (const std::string& operand : std::span(options.endpoints).first(options.endpoints.size() - 1)) {
    const Location location = locate(operand);
    const InputFile file{.location = location,
                         .object = location.is_folder() || is_pipe(location)
                                       ? std::nullopt
                                       : location.store->stat(location.key, stop)};
    if (file.object || is_pipe(location)) {
      if (!options.load.into.empty())
        throw Error(Cause::usage, "--into names one table, and the list names its own");
      in_file(file.name(), [&] { add_listed(file, locate, prefixes, stop); });
    } else {
      if (!location.is_folder() && !location.store->is_remote())
        throw Error(Cause::missing, "there is no file at " + location.url(), "Check the path.");
      prefixes.push_back(
          {.folder = folder_at(operand, locate),
           .table = options.load.into.empty() ? std::nullopt : std::optional(table_name(options.load.into))});
    }
  }
  return prefixes;
}

}  // namespace tablehaul
