#include "cli/copy/copy_setup.h"

#include <fmt/format.h>

#include "cli/endpoints/file_output.h"
#include "cli/endpoints/sources.h"
#include "cli/endpoints/stores.h"
#include "cli/endpoints/warehouses.h"
#include "job/landing.h"

namespace tablehaul {

CopySetup::CopySetup(Options given, Note given_note, const std::stop_token& stop)
    : options(std::move(given)), note(std::move(given_note)) {
  if (is_database(options.endpoints[0]) && options.input.format_file && !is_table())
    options.out_format_file = std::exchange(options.input.format_file, std::nullopt);
  if (options.load.commits_batches) options.input.window.batch = options.load.batch_rows.value_or(UINT64_MAX);
  choose_destination(stop);
  if (options.input.window.begin >= options.input.window.end)
    throw Error(Cause::usage, "the first row comes after the last");
}

void CopySetup::choose_destination(const std::stop_token& stop) {
  if (is_redshift(options.endpoints[1])) {
    output = staged_load.emplace(make_staged_load(options, stop)).output;
    return;
  }
  std::map<Goes, std::string> given = options.given;
  if (options.target) given[Goes::to_files] = "--for";
  if (!options.target && !options.load.into.empty()) given[Goes::to_tables] = "--into";
  check_warehouse_options(options);
  if (const auto misplaced = given.find(is_table() ? Goes::to_files : Goes::to_tables);
      misplaced != given.end()) {
    throw Error(Cause::usage,
                fmt::format("{} is for {}, and the destination is not one", misplaced->second,
                            is_table() ? "a file or a dataset" : "a database"),
                "A database is mssql://…, postgres://… or sqlite:PATH.");
  }
  if (is_table()) {
    load = make_load(options, stop);
    load->before_commit = [this, own = load->options](loading::Session& session) {
      const bool is_new = !load_report.tables.empty() && !load_report.tables.front().created_as.empty();
      if (is_new || own.mode == Mode::create || own.mode == Mode::replace) forget_watermark(session, own);
    };
    return;
  }
  location = locate(options.endpoints[1], options);
  output = output_options(location, options);
  if (!options.target) return;
  if (!location.is_folder()) {
    note("only a dataset gets a _load.sql; tablehaul sql prints one for a file");
  } else if (const std::optional<std::string> text = note_on_location(options, location)) {
    note(*text);
  }
}

uint64_t CopySetup::most_rejects() const {
  const std::optional<BadRecords> choice = options.bad_records;
  if (choice == BadRecords::reject && options.rejects.empty())
    throw Error(Cause::usage, "--bad-records reject needs --rejects, to name the file");
  if ((choice == BadRecords::discard && !options.rejects.empty()) ||
      (choice == BadRecords::stop && options.max_rejects > uint64_t{0}))
    throw Error(Cause::usage, fmt::format("--bad-records contradicts {}",
                                          choice == BadRecords::stop ? "--max-rejects" : "--rejects"));
  return options.max_rejects.value_or(choice > BadRecords::stop ? UINT64_MAX : 0);
}

std::optional<Location> CopySetup::rejects_file() const {
  if (options.rejects.empty()) return std::nullopt;
  const std::string destination = load          ? load->database.substr(load->database.find(':') + 1)
                                  : staged_load ? staged_load->stage.url()
                                                : location.url();
  Options plain = options;
  if (!options.rejects.starts_with("s3:")) plain.s3 = {.patience = plain.s3.patience};
  Location file = locate(options.rejects, plain);
  const bool is_among_parts = !is_table() && location.is_folder() && file.url().starts_with(destination) &&
                              !is_hidden(file.url().substr(destination.size()));
  if (file.is_folder() || file.url() == destination || options.rejects == options.endpoints[0] ||
      is_among_parts) {
    throw Error(Cause::usage, "--rejects must be a file of its own",
                "Inside a dataset, start its name with _.");
  }
  return file;
}

Rejects CopySetup::make_rejects(std::optional<size_t> unit) const {
  const uint64_t limit = most_rejects();
  std::optional<Location> file = rejects_file();
  if (file && unit) file->key += fmt::format(".{:05}", *unit);
  return {limit, std::move(file),
          options.bad_records == BadRecords::discard ? [](const std::string&) {} : note,
          options.reject_style};
}

std::unique_ptr<Source> CopySetup::make_source(const std::optional<Selection>& selection, Rejects& rejects,
                                               const std::stop_token& stop) const {
  Options chosen = options;
  chosen.selection = selection.value_or(options.selection);
  return tablehaul::make_source(
      options.endpoints[0], chosen,
      {.infers_types = output && output->dialect.format == "parquet", .rejects = &rejects, .note = note},
      stop);
}

std::unique_ptr<Destination> CopySetup::make_destination() {
  if (staged_load) return redshift::make_destination(*staged_load, load_report);
  if (load) return loading::make_load_destination(*load, load_report);
  return tablehaul::make_destination(location, output.value_or(OutputOptions()));
}

CopyJob CopySetup::job(Source& source, Rejects& rejects) {
  return {.source = source,
          .make_destination = [this] { return make_destination(); },
          .rejects = rejects,
          .rules = options.input.rules,
          .replaces = options.mode == Mode::replace,
          .budget = output ? output->budget : options.budget,
          .window = options.input.window,
          .commits_as_it_goes = options.load.commits_batches,
          .wants_row_count = options.redshift.slices.has_value()};
}

}  // namespace tablehaul
