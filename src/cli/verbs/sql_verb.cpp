#include <fmt/format.h>

#include <set>

#include "cli/console/report.h"
#include "cli/endpoints/sources.h"
#include "cli/endpoints/stores.h"
#include "cli/endpoints/warehouses.h"
#include "cli/verbs/verbs.h"
#include "files/file_source.h"
#include "files/open_file.h"
#include "job/copy.h"
#include "warehouse/audience.h"

namespace tablehaul {
namespace {

// How plain files are written, which must be the same for all.
Manifest describe_files(const FileList& list, const InputOptions& input, warehouse::Target target,
                        const std::stop_token& stop) {
  std::optional<Manifest> first;
  for (const InputFile& file : list.files) {
    const std::shared_ptr<OpenFile> open =
        open_file(file, std::nullopt, input, [](const std::string&) {}, stop);
    const Dialect* dialect = open->records->dialect();
    if (dialect == nullptr || !dialect->widths.empty() || open->codec == "bzip2" ||
        input.skip_lines > size_t{0} || !file.path_values.empty()) {
      throw Error(Cause::usage,
                  fmt::format("{} is not plain delimited text, or a part of a dataset", open->name),
                  fmt::format("Write it again with tablehaul copy --for {}.", name_of(target)));
    }
    Manifest table{.schema = open->records->schema(), .dialect = *dialect, .codec = parse_codec(open->codec)};
    table.dialect.encoding = open->encoding;
    check_path(target, file.location.key.substr(folder_of(file.location.key).size()), table.codec);
    if (!first) first = table;
    if (first->dialect != table.dialect || first->codec != table.codec ||
        !same_columns(first->schema, table.schema)) {
      throw Error(Cause::value,
                  fmt::format("{} and {} differ in their columns, dialect or compression",
                              list.files.front().name(), open->name),
                  fmt::format("Write them as one dataset, with tablehaul copy --for {}.", name_of(target)));
    }
  }
  return first.value_or(Manifest());
}

// Without a manifest, Redshift's COPY takes every key that starts with its URL, whatever the name.
void refuse_other_keys(const Location& prefix, const FileList& list, const std::stop_token& stop) {
  std::set<std::string> checked;
  for (const InputFile& file : list.files) checked.insert(file.location.key);
  for (const ObjectInfo& object :
       prefix.store->list(folder_of(prefix.key), stop, prefix.is_folder() ? Depth::any : Depth::one)) {
    if (object.size == 0 || !object.key.starts_with(prefix.key) || checked.contains(object.key)) continue;
    throw Error(
        Cause::conflict,
        fmt::format("a COPY from {} would load {} too", prefix.url(), prefix.store->url_of(object.key)),
        "Move that file, or write a manifest of the others with tablehaul manifest.");
  }
}

// Reads every row, as the export would have under --for.
void survey(FileList list, const InputOptions& input, const Audience& audience, const Options& options,
            Manifest& table, const std::stop_token& stop) {
  Rejects none;
  Tally tally;
  for (const Loss loss : options.allowed_losses) tally.losses.allow(loss);
  const std::unique_ptr<Source> source = make_file_source(std::move(list), input, none);
  run_copy({.source = *source,
            .make_destination = [&] { return warehouse::make_survey_destination(audience, table); },
            .rejects = none,
            .rules = input.rules,
            .replaces = false,
            .budget = options.budget},
           tally, stop);
}

}  // namespace

int run_sql_verb(const Options& options, const std::stop_token& stop) {
  if (!options.target)
    throw Error(Cause::usage, "sql needs --for",
                "Name the warehouse: redshift, polybase, synapse or fabric.");
  check_warehouse_options(options);
  const warehouse::Target target = *options.target;
  Location location = locate(options.endpoints[0], options);
  FileList list =
      list_files(location, [&](const std::string& url) { return locate(url, options); }, print_note, stop);
  if (list.is_sct_export)
    throw Error(Cause::usage, location.url() + " is an export of AWS SCT's",
                "tablehaul manifest writes its COPY.");
  const Location first = list.files.front().location;
  if (list.manifest) location.key = folder_of(first.key);
  if (first.key != location.key && !location.is_folder()) location.key += '/';
  if (!first.key.starts_with(location.key))
    throw Error(Cause::usage, "sql takes a dataset, a folder or a file, and not a glob or a list");
  if (list.manifest && has_input_options(options.input))
    throw Error(Cause::usage, "a dataset's manifest says how it is written", "Leave the --in-… options out.");

  InputOptions input = options.input;
  input.budget = options.budget;
  input.note = print_note;
  if (!list.manifest) {
    read_as_bare_export(input, list.files.front());
    input.skip_lines = input.skip_lines.value_or(0);  // the warehouse would not skip a title
  }
  Manifest table = list.manifest ? *list.manifest : describe_files(list, input, target, stop);
  check_dialect(target, table.dialect, table.codec);
  warehouse::Placement place = placement_for(options, location, "", list.manifest.has_value());
  place.is_written = false;
  place.has_file_list = table.profile && table.profile->audience == name_of(target) &&
                        location.store->stat((location / kFileListName).key, stop);
  if (target == warehouse::Target::redshift && !place.has_file_list)
    refuse_other_keys(list.manifest ? location / kPartPrefix : location, list, stop);
  const std::shared_ptr<const Audience> audience = audience_for(options, std::move(place));
  audience->check_file_count(list.files.size());
  if (!table.profile || table.profile->audience != audience->name())
    survey(std::move(list), input, *audience, options, table, stop);
  if (const std::optional<std::string> note = note_on_location(options, location)) print_note(*note);
  fmt::print("{}", audience->load_script(table));
  return kExitComplete;
}

}  // namespace tablehaul
