#include "cli/endpoints/sources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/quantity.h"
#include "cli/endpoints/stores.h"
#include "files/file_source.h"
#include "warehouse/sct/dialect.h"

namespace tablehaul {
namespace {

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

bool has_input_options(const InputOptions& input) {
  const DialectOptions& dialect = input.dialect;
  return input.format || input.format_file || input.teradata.is_given() || input.skip_lines ||
         dialect.delimiter || dialect.row_terminator || dialect.quote || dialect.escape || dialect.null ||
         dialect.header || dialect.encoding || !dialect.widths.empty();
}

}  // namespace tablehaul
